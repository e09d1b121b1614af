import { assertEquals } from "@std/assert";
import { Random, Repo } from "../../testing/fixtures.ts";
import { DEFAULTS } from "../settings/shape.ts";
import { globMatcher } from "./ignore.ts";
import { Workspace } from "./workspace.ts";

const listed = (repo, settings = {}) => repo.workspace(settings).list().map((file) => file.path);
const byGit = (repo) =>
  repo.git("ls-files", "-oz", "--exclude-standard").split("\0").filter(Boolean).sort();

Deno.test("a nested ignore file rules its own folder only", () => {
  using repo = new Repo({ "pkg/.gitignore": "out.txt", "out.txt": "", "pkg/out.txt": "" });
  assertEquals(listed(repo), ["out.txt", "pkg/.gitignore"]);
});

Deno.test("a negation cannot bring a file back from an excluded folder", () => {
  const rules = "gen/*\n!gen/keep.ts\n!gen/api/x.ts\n";
  using repo = new Repo({ ".gitignore": rules, "gen/keep.ts": "", "gen/api/x.ts": "" });
  assertEquals(listed(repo), [".gitignore", "gen/keep.ts"]);
});

Deno.test("dependency and build folders are skipped unless a rule asks for them", () => {
  const paths = ["node_modules/a.js", "pkg/dist/a.js", "target/a", "src/build/a.go", "a.ts"];
  using repo = new Repo(Object.fromEntries(paths.map((path) => [path, ""])));
  assertEquals(listed(repo), ["a.ts", "src/build/a.go"]);
  assertEquals(listed(repo, { ignore: ["!target/", "src", "a.ts"] }), ["target/a"]);
});

Deno.test("a subfolder inherits its repository's rules, unless it is itself ignored", () => {
  using repo = new Repo({ ".gitignore": "*.o\nout", "lib/a.o": "", "lib/a.c": "", "out/b.o": "" });
  repo.git("init");
  const from = (folder) => new Workspace(repo.at(folder), DEFAULTS).list().map((file) => file.path);
  assertEquals(from("lib"), ["a.c"]);
  assertEquals(from("out"), ["b.o"]);
});

Deno.test("patterns built to make a matcher backtrack are matched correctly", () => {
  const deep = "a/".repeat(30);
  const rules = `${"*a".repeat(30)}*b\n${"**/a/".repeat(15)}**/b\n`;
  using repo = new Repo({ ".gitignore": rules, ["a".repeat(90)]: "", [`${deep}c`]: "" });
  repo.write({ [`${deep}b`]: "", [`${"a".repeat(90)}b`]: "" });
  assertEquals(listed(repo), [".gitignore", `${deep}c`, "a".repeat(90)]);
});

Deno.test("property: random rules over a tree list what git lists", () => {
  const names = ["a", "b", "ab", "a.c", "a b", "é", "#a", "!b", "[a]", "b ", "-", "a*", "1"];
  // deno-fmt-ignore
  const atoms = [
    "a", "b", "ab", ".c", "*", "*", "?", "??", "é", "[ab]", "[!a]", "[^b]", "[a-c]", "[c-a]", "[]a]",
    "[a-]", "[[:alpha:]]", "[[:digit:]-]", "[[:no:]]", "[", "\\[", "]", "\\#", "\\!", "#", "\\ ", " ",
    "\\*", "\\", "[\\]a]",
  ];
  const random = new Random(1);
  const segment = () =>
    random.below(6) ? random.many(1, 2, () => random.pick(atoms)).join("") : "**";
  const rule = () =>
    random.pick(["", "", "", "!", "!", "/", "!/"]) +
    random.many(1, random.pick([1, 3]), segment).join("/") + random.pick(["", "", "", "/", " "]);
  const folders = ["", "ab/", "b/", "ab/b/", "ab/é/", "b/a.c/ab/"];
  using repo = new Repo();
  repo.git("init");
  for (const folder of folders) Deno.mkdirSync(repo.at(folder), { recursive: true });
  for (const path of folders.flatMap((folder) => names.map((name) => folder + name))) {
    if (!repo.has(path)) repo.write({ [path]: "" });
  }
  for (let round = 0; round < 300; round++) {
    const rules = {};
    for (const file of [".gitignore", "ab/.gitignore", ".git/info/exclude"]) {
      const text = random.many(0, 5, rule).join(random.pick(["\n", "\r\n", "\n\n"]));
      rules[file] = random.pick(["", "\ufeff"]) + text;
    }
    repo.write(rules);
    assertEquals(listed(repo), byGit(repo), JSON.stringify(rules));
  }
});

Deno.test("typed globs match names anywhere, paths from the root, and brace choices", () => {
  const paths = ["a.ts", "src/b.TS", "src/deep/c.h", "lib/src/d.c"];
  assertEquals(paths.filter(globMatcher("*.ts")), ["a.ts", "src/b.TS"]);
  assertEquals(paths.filter(globMatcher("./src/**")), ["src/b.TS", "src/deep/c.h"]);
  assertEquals(paths.filter(globMatcher("**/*.{c,h}")), ["src/deep/c.h", "lib/src/d.c"]);
});
