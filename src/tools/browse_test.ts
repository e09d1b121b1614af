import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { callTool, numberedLines, Repo } from "../../testing/fixtures.ts";

Deno.test("a path that exists means itself, even if it is a dependency or looks like a glob", async () => {
  using repo = new Repo({
    "vendor/app.log": "x",
    "app/[id]/page.tsx": "x",
    "app/i/page.tsx": "x",
  });
  const grep = (glob) => callTool(repo, "grep", { pattern: "x", glob });
  assertEquals(await grep("vendor/app.log"), "vendor/app.log:1: x");
  assertEquals(await grep("app/[id]/page.tsx"), "app/[id]/page.tsx:1: x");
  assertMatch(await grep("vendor/*"), /An ignored file is searched only if/);
});

Deno.test("grep filters by glob, ignores case on request, and caps its matches", async () => {
  using repo = new Repo({
    "a.ts": "One\r\ntwo\r\n",
    "b.py": "one",
    ".env": "one",
    "many": numberedLines(300),
  });
  assertEquals(await callTool(repo, "grep", { pattern: "(?i)one$" }), "a.ts:1: One\nb.py:1: one");
  assertEquals(
    await callTool(repo, "grep", { pattern: "\\p{Ll}o", glob: "{a,b}.{ts,js}" }),
    "a.ts:2: two",
  );
  assertMatch(
    await callTool(repo, "grep", { pattern: "line" }),
    /many:100: line 100\n\[More lines match/,
  );
  assertMatch(await callTool(repo, "grep", { pattern: "(" }), /^Error: Invalid regular expression/);
});

Deno.test("list_files groups by folder when there are too many to list", async () => {
  const many = Array.from({ length: 250 }, (_, at) => [`src/gen/f${at}.ts`, ""]);
  using repo = new Repo({ ...Object.fromEntries(many), "src/说明 一.md": "", "srcs/a.md": "" });
  assertStringIncludes(await callTool(repo, "list_files", {}), "src/ (251 files)\nsrcs/a.md");
  assertStringIncludes(
    await callTool(repo, "list_files", { path: "src/gen" }),
    "[50 more entries are not listed.",
  );
  assertEquals(await callTool(repo, "list_files", { path: "src", glob: "*.md" }), "src/说明 一.md");
});

Deno.test("grep puts source first, and pages through the rest", async () => {
  using repo = new Repo({ "CHANGES.md": numberedLines(150, "session"), "src/a.py": "session\n" });
  const first = await callTool(repo, "grep", { pattern: "session" });
  assertMatch(first, /^src\/a.py:1: [^]*CHANGES.md:99: session 99\n.*offset=100/);
  const second = await callTool(repo, "grep", { pattern: "session", offset: 100 });
  assertMatch(second, /^CHANGES.md:100: [^]*session 150$/);
});

Deno.test("grep shows the lines around each match once", async () => {
  using repo = new Repo({ "a.txt": numberedLines(9) });
  assertEquals(
    await callTool(repo, "grep", { pattern: "[34]", context: 1 }),
    "a.txt:2-4\n2| line 2\n3| line 3\n4| line 4\na.txt:5\n5| line 5",
  );
});

Deno.test("list_files refuses a glob with too many choices, and a folder outside", async () => {
  using repo = new Repo({ "a.ts": "x" });
  assertMatch(await callTool(repo, "list_files", { glob: "{a,b}".repeat(30) }), /256 choices/);
  assertMatch(await callTool(repo, "list_files", { path: ".." }), /outside the repository/);
});

Deno.test("brackets and braces that a real path has match it within a glob", async () => {
  const paths = ["app/[slug]/a.ts", "app/[[...all]]/b.ts", "app/s/c.ts", "{{name}}/d.c", "[id].h"];
  using repo = new Repo(Object.fromEntries(paths.map((path) => [path, "x"])));
  const meanings = {
    "app/[slug]/*": [paths[0]],
    "app/\\[slug\\]/*": [paths[0]],
    "**/[[...all]]/*.{ts,js}": [paths[1]],
    "app/{s,[slug]}/*": [paths[0], paths[2]],
    "{{name}}/*.[ch]": [paths[3]],
    "[id].*": [paths[4]],
    "app/[rs]/*": [paths[2]],
  };
  for (const [glob, meant] of Object.entries(meanings)) {
    assertEquals(await callTool(repo, "list_files", { glob }), meant.join("\n"));
    const lines = meant.map((path) => `${path}:1: x`);
    assertEquals(await callTool(repo, "grep", { pattern: "x", glob }), lines.join("\n"));
  }
});

Deno.test("grep says when it gives less context than was asked for", async () => {
  using repo = new Repo({ "a.txt": "x" });
  assertMatch(await callTool(repo, "grep", { pattern: "x", context: 55 }), /cut to 20 lines/);
});
