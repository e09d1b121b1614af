import { assertEquals, assertStringIncludes, assertThrows } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { DEFAULTS } from "../settings/shape.ts";
import { onWarning } from "../system/warnings.ts";
import { IgnoreRules } from "./ignore.ts";
import { Lister } from "./walk.ts";

const walked = (root, settings = {}) =>
  new Lister({
    root,
    settings: { ...DEFAULTS, ...settings },
    ignoreRules: [new IgnoreRules((settings.ignore ?? []).join("\n"), root)],
  }).list();
const listed = (...args) => walked(...args).files.map(({ path }) => path);
const LONG = `app/build/${"é".repeat(100)}.go`;
const SEEN = [".gitignore", "app/build/plan.go", LONG, "gen/api.ts", "kept.log"];

function tracking(...flags) {
  const hidden = ["node_modules/a.js", "gen/.env"];
  const repo = new Repo(Object.fromEntries([...SEEN, ...hidden].map((path) => [path, ""])));
  repo.write({ ".gitignore": "*.log\ngen/\n" });
  repo.git("init", ...flags);
  repo.git("add", "--force", ".");
  repo.write({ "app/build/out.o": "", "gen/new.ts": "", "new.log": "" });
  return repo;
}

for (const hash of ["sha1", "sha256"]) {
  for (const version of ["2", "3", "4"]) {
    Deno.test(`tracked source is seen through an index of version ${version}, ${hash}`, () => {
      using repo = tracking(`--object-format=${hash}`);
      if (version !== "2") repo.git("update-index", "--skip-worktree", "app/build/plan.go");
      repo.git("update-index", "--index-version", version);
      assertEquals(listed(repo.root), SEEN);
    });
  }
}

Deno.test("tracked source is seen from a sub-folder", () => {
  using repo = tracking();
  assertEquals(listed(repo.at("app")), ["build/plan.go", LONG.slice(4)]);
});

Deno.test("tracked source is seen in a worktree, and in a submodule inside build/", () => {
  using repo = tracking();
  repo.git("commit", "-m", "first");
  repo.git("worktree", "add", "../other");
  assertEquals(listed(`${repo.base}/other`), SEEN);
  repo.git("-c", "protocol.file.allow=always", "submodule", "add", repo.root, "build/sub");
  const inside = listed(repo.root).filter((path) => path.startsWith("build/"));
  assertEquals(inside, SEEN.map((path) => `build/sub/${path}`));
});

Deno.test("the user's ignore hides tracked source", () => {
  using repo = tracking();
  assertEquals(listed(repo.root, { ignore: ["build/", "*.ts", "*.log"] }), [".gitignore"]);
});

Deno.test("what is left out is named with its reason, except for secrets", () => {
  using repo = tracking();
  Deno.symlinkSync("kept.log", repo.at("alias"));
  assertEquals(walked(repo.root).skipped, [
    { path: "alias", reason: "link" },
    { path: "app/build/out.o", reason: "skipped" },
    { path: "gen/new.ts", reason: "ignored" },
    { path: "new.log", reason: "ignored" },
    { path: "node_modules", reason: "skipped" },
  ]);
});

Deno.test("an index that is split or cut short gets a warning", () => {
  using repo = tracking();
  const whole = Deno.readFileSync(repo.at(".git/index"));
  const warnings = [];
  repo.git("update-index", "--split-index");
  onWarning((message) => warnings.push(message), () => listed(repo.root));
  repo.write({ ".git/index": whole.subarray(0, 100) });
  onWarning((message) => warnings.push(message), () => listed(repo.root));
  assertStringIncludes(warnings[0], "it is split");
  assertStringIncludes(warnings[1], "Tracked files may be left out");
});

Deno.test("an ignore file that cannot be obeyed is refused", () => {
  using repo = new Repo({ ".gitignore": `private/\n${"# note\n".repeat(200_000)}` });
  assertThrows(() => listed(repo.root), Error, ".gitignore is over 1 MB");
  repo.write({ ".gitignore": `private${"*".repeat(1000)}` });
  assertThrows(() => listed(repo.root), Error, ".gitignore is over 1000 characters");
});

Deno.test("includes count exactly where git follows them", () => {
  using repo = new Repo({ "a.tmp": "", "../excludes #1": "*.tmp" });
  repo.write({ "../more": `[Core] excludesFile = "${repo.base}/excludes #1" ; note\r\n` });
  repo.git("init", "--initial-branch=topic/x");
  repo.git("remote", "add", "origin", "https://example.com/team/app.git");
  const config = repo.read(".git/config");
  const conditions = [
    `gitdir:${repo.base}/`,
    "gitdir:ws/.git",
    "gitdir:WS/",
    "gitdir/i:WS/",
    "onbranch:topic/",
    "onbranch:main",
    "hasconfig:remote.*.url:https://example.com/**",
    "hasconfig:remote.*.url:https://example.org/**",
  ];
  for (const heading of ["include", ...conditions.map((one) => `includeIf "${one}"`)]) {
    repo.write({ ".git/config": `${config}[${heading}]\n\tpath = ../../more\n` });
    const byGit = repo.git("ls-files", "-o", "--exclude-standard").trim();
    assertEquals(listed(repo.root).join(), byGit, heading);
  }
});

for (const variable of ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"]) {
  Deno.test(`${variable} counts`, async () => {
    using repo = new Repo({ "a.tmp": "x", "b.txt": "x", "../home/excludes": "*.tmp" });
    repo.write({ "../named": "[core]\nexcludesfile = ~/excludes" });
    repo.git("init");
    const env = { [variable]: `${repo.base}/named` };
    const { json } = await ibid(repo, ["find", "x", "--json"], { allow: ALL, env });
    assertEquals(json.results.map(({ path }) => path), ["b.txt"]);
  });
}

Deno.test("info/exclude, core.excludesFile and core.ignoreCase count, as in git", () => {
  using repo = new Repo({ "a.LOG": "", "b.tmp": "", "c.ts": "", "../global": "*.tmp" });
  repo.git("init");
  repo.git("config", "core.excludesFile", `${repo.base}/global`);
  repo.git("config", "core.ignoreCase", "true");
  repo.write({ ".git/info/exclude": "*.log" });
  assertEquals(listed(repo.root), ["c.ts"]);
  assertEquals(repo.git("ls-files", "-o", "--exclude-standard"), "c.ts\n");
});

Deno.test("git's settings are read as git reads them", () => {
  using repo = new Repo({ "a.tmp": "", "../excludes": "*.tmp" });
  repo.git("init");
  const entry = `excludesFile = ${repo.base}/excludes`;
  const texts = [
    `[core]\n# C:\\temp\\\n${entry}`,
    `[core]\neditor = vi ; why \\\r\n${entry}`,
    `[core]\neditor = C:\\\\bin\\\\\n${entry}`,
    `[core]\neditor = "vi # \\\n${entry}"`,
    `[core]\n${entry.replace(/des$/, "\\\ndes")}`,
    `[core] # ${entry}`,
  ];
  for (const text of texts) {
    repo.write({ ".git/config": `${text}\n` });
    assertEquals(
      listed(repo.root).join(),
      repo.git("ls-files", "-o", "--exclude-standard").trim(),
      text,
    );
  }
});

Deno.test("optional excludes count if they are there, and else the default ones do", async () => {
  using repo = new Repo({ "a.tmp": "", "b.bak": "", "../home/.config/git/ignore": "*.bak" });
  repo.git("init");
  repo.write({ ".git/config": "[core]\nexcludesFile = :(optional)../excludes" });
  const seen = async () => (await ibid(repo, ["tree", "--json"], { allow: ALL })).json.files;
  assertEquals(await seen(), ["a.tmp"]);
  repo.write({ "../excludes": "*.tmp" });
  assertEquals(await seen(), ["b.bak"]);
});

Deno.test("settings in GIT_CONFIG_COUNT count", async () => {
  using repo = new Repo({ "a.tmp": "x", "b.txt": "x", "../excludes": "*.tmp" });
  repo.git("init");
  const env = {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "core.excludesFile",
    GIT_CONFIG_VALUE_0: `${repo.base}/excludes`,
  };
  const { json } = await ibid(repo, ["find", "x", "--json"], { allow: ALL, env });
  assertEquals(json.results.map(({ path }) => path), ["b.txt"]);
});

Deno.test("onbranch goes by the newest reftable that has HEAD", () => {
  using repo = new Repo({ "a.tmp": "", "../excludes": "*.tmp" });
  repo.git("init");
  repo.write({
    "../more": "[core]\nexcludesFile = ../excludes",
    ".git/config": '[includeIf "onbranch:topic/"]\npath = ../../more',
    ".git/HEAD": "ref: refs/heads/.invalid\n",
    ".git/reftable/main": "REFT\0#HEAD\0\x0frefs/heads/main\0",
    ".git/reftable/topic": "REFT\0#HEAD\0\x12refs/heads/topic/x\0",
    ".git/reftable/detached": `REFT\0!HEAD\0${"a".repeat(20)}`,
    ".git/reftable/other": "REFT",
  });
  const outcomes = { "main topic other": [], "topic main": ["a.tmp"], "topic detached": ["a.tmp"] };
  for (const [tables, seen] of Object.entries(outcomes)) {
    repo.write({ ".git/reftable/tables.list": tables.replaceAll(" ", "\n") });
    assertEquals(listed(repo.root), seen, tables);
  }
});

Deno.test("a rule matches a name in either Unicode form, and so does the index", () => {
  const [composed, decomposed] = ["NFC", "NFD"].map((form) => "privé".normalize(form));
  for (const [rule, name] of [[composed, decomposed], [decomposed, composed]]) {
    using repo = new Repo({ ".gitignore": `${rule}/`, [`${rule}/kept`]: "" });
    repo.git("init");
    repo.git("add", "--force", ".");
    Deno.renameSync(repo.at(rule), repo.at(name));
    repo.write({ [`${name}/hidden`]: "" });
    assertEquals(listed(repo.root), [".gitignore", `${name}/kept`]);
  }
});
