import { assert, assertEquals, assertMatch, assertNotMatch } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer, refusal } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";
import { runTool } from "../../tools.ts";
import { history as historyTool } from "../tools/analyses.ts";
import { changesOf, parseDiff } from "./diff.ts";
import { Git } from "./git.ts";

const CODE = "export function retry() {\n  return 3;\n}\n";
const env = { PATH: Deno.env.get("PATH") };

function commit(repo, message, files = {}) {
  repo.write(files);
  repo.git("add", "--all", "--force");
  repo.git("commit", "-qm", message);
}

function started(files = { "a.ts": CODE }) {
  const repo = new Repo();
  repo.git("init", "-qb", "main");
  commit(repo, "Start", files);
  return repo;
}

async function history(repo, args = {}, folder = "") {
  const request = { name: "history", arguments: JSON.stringify(args) };
  return (await runTool([historyTool], request, { index: openIndex(repo.at(folder)) })).text;
}

const review = (repo, args = [], server, input) =>
  ibid(repo, ["review", ...args, ...server ? ["--base-url", server.url] : []], {
    allow: ALL,
    env,
    input,
  });

Deno.test("history is offered in a repository, and nowhere else", async () => {
  using repo = started();
  using plain = new Repo({ "a.ts": CODE });
  await using server = new ModelServer([call(["history", {}]), "Done."]);
  await talk(repo, server)();
  assertMatch(server.text(1), /test: Start/);
  await talk(plain, server)();
  assertNotMatch(JSON.stringify(server.requests.at(-1).tools), /"history"/);
});

Deno.test("history is not offered without a repository, where only the folder may be read", async () => {
  using plain = new Repo({ "a.ts": CODE });
  await using server = new ModelServer(["Done."]);
  const allow = ["--allow-read=.", "--allow-net", "--allow-env", "--allow-run=git"];
  await ibid(plain, ["ask", "retry", "--base-url", server.url], { allow, env });
  assertNotMatch(JSON.stringify(server.requests.at(-1).tools), /"history"/);
});

Deno.test("a line's history goes by the work tree's numbers", async () => {
  using repo = started();
  commit(repo, "Try more often\n\nThe queue is slow.", { "a.ts": CODE.replace("3", "5") });
  repo.write({ "a.ts": `// One.\n// Two.\n${CODE.replace("3", "5")}` });
  assertMatch(
    await history(repo, { path: "a.ts", start_line: 4 }),
    /^a.ts:4\n4\| {3}return 5;[^]*The queue is slow[^]*- {2}return 3;[^]*Start/,
  );
  assertMatch(await history(repo, { path: "a.ts", start_line: 2 }), /not yet committed/);
});

Deno.test("the pages of a revision hold all of its diff", async () => {
  using repo = started({ "a.txt": numberedLines(300) });
  const first = await history(repo, { revision: "HEAD" });
  const second = await history(repo, { revision: "HEAD", offset: first.match(/offset (\d+)/)[1] });
  assertEquals(`${first}\n${second}`.match(/^\+line \d+$/gm).length, 300);
});

Deno.test("a revision or a path is never an option, and a revision is never a file", async () => {
  using repo = started({ "a.ts": CODE, ".env": "hunter2\n" });
  for (const revision of ["--output=made", "HEAD..--output=made", "HEAD:.env"]) {
    assertMatch(await history(repo, { revision }), /^Error: There is no commit/);
  }
  assertMatch(await history(repo, { path: "--output=made" }), /^No commit has changed/);
  assert(!repo.has("made"));
});

for (const folder of ["", "sub"]) {
  Deno.test(`secrets, ignored files and keys stay hidden, from "${folder}"`, async () => {
    const key = (word) =>
      `-----BEGIN PRIVATE KEY-----\n${`${"Ab".repeat(32)}\n`.repeat(9)}${word}\n`;
    const moved = (word) => numberedLines(9, `hunter2 ${word}`);
    using repo = started({
      "sub/a.ts": CODE,
      "sub/é/.env": "hunter2\n",
      "sub/local/x.py": "hunter2\n",
      "sub/deploy": key("hunter2"),
      "sub/.env": moved("in"),
      ".env": moved("from far above"),
    });
    repo.git("mv", ".env", "sub/outer.txt");
    repo.git("mv", "sub/.env", "sub/inner.txt");
    commit(repo, "Change", {
      "sub/a.ts": CODE.replace("3", "5"),
      "sub/inner.txt": `${moved("in")}more\n`,
      "sub/deploy": key("hunter2b"),
      "sub/local/x.py": "hunter2b\n",
    });
    repo.git("rm", "-rq", "sub/local", "sub/é", "sub/outer.txt");
    commit(repo, "Clean", { ".gitignore": "local/\n", "sub/deploy": numberedLines(11) });
    const at = (path) => folder ? path : `sub/${path}`;
    const requests = [
      { revision: "HEAD~2" },
      { revision: "HEAD~1" },
      { revision: "HEAD~1", path: at("inner.txt") },
      { revision: "HEAD~1", path: at("inner.txt"), start_line: 1 },
      { revision: "HEAD~1", path: at("deploy"), start_line: 11 },
      { revision: "HEAD~1", path: at("local/x.py"), start_line: 1 },
    ];
    for (const request of requests) {
      const text = await history(repo, request, folder);
      assertNotMatch(text, /hunter2/);
      assertMatch(text, /secret or ignored/);
    }
    assertMatch(await history(repo, { revision: "HEAD~1" }, folder), /\+ {2}return 5/);
    const piped = await review(repo, ["-C", repo.at(folder)], null, repo.git("show", "HEAD~2"));
    assertNotMatch(piped.out, /hunter2/);
    assertMatch(piped.out, new RegExp(`^${at("a.ts")}:1-3`, "m"));
  });
}

/** A program that leaves a marker beside the repository. */
function trap(repo) {
  repo.write({ "../trap": `#!/bin/sh\n: > ${repo.base}/marker\nexit 1\n` });
  Deno.chmodSync(repo.at("../trap"), 0o755);
  return `${repo.base}/trap`;
}

/** Each sets a trap, and returns the plain git command that springs it. */
const setting = (key, ...command) => (repo) => (repo.git("config", key, trap(repo)), command);
const TRAPS = {
  "a monitor": setting("core.fsmonitor", "status"),
  "an external diff": setting("diff.external", "diff"),
  "a diff driver": setting("diff.x.command", "diff"),
  "a text conversion": setting("diff.x.textconv", "show"),
  "a clean filter": setting("filter.x.clean", "diff"),
  "a smudge filter": setting("filter.x.smudge", "checkout", "a.ts"),
  "a filter process": setting("filter.x.process", "diff"),
  // Git starts a pager only in a terminal.
  "a pager": setting("core.pager"),
  "a hook"(repo) {
    repo.write({ ".git/hooks/.keep": "" });
    Deno.symlinkSync(trap(repo), repo.at(".git/hooks/post-index-change"));
    return ["add", "a.ts"];
  },
  "a signature check"(repo) {
    const signature =
      "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n";
    repo.write({ "../signed": repo.git("cat-file", "commit", "HEAD").replace("\n\n", signature) });
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-wtcommit", "../signed").trim());
    repo.git("config", "log.showSignature", "true");
    return setting("gpg.program", "log")(repo);
  },
  "a lazy fetch"(repo) {
    const blob = repo.git("rev-parse", "HEAD:a.ts").trim();
    Deno.removeSync(repo.at(`.git/objects/${blob.slice(0, 2)}/${blob.slice(2)}`));
    repo.git("config", "remote.origin.url", repo.base);
    repo.git("config", "remote.origin.promisor", "true");
    repo.git("config", "protocol.file.allow", "always");
    return setting("remote.origin.uploadpack", "show")(repo);
  },
  "a submodule's filter"(repo) {
    repo.write({ "inner/b.ts": "1\n", "inner/.gitattributes": "* filter=y\n" });
    for (const args of [["init"], ["add", "."], ["commit", "-m."]]) {
      repo.git("-C", "inner", ...args);
    }
    repo.git("add", "inner");
    repo.git("config", "diff.submodule", "diff");
    repo.git("-C", "inner", "config", "filter.y.clean", trap(repo));
    repo.write({ "inner/b.ts": "2\n" });
    return ["diff"];
  },
};

for (const [name, set] of Object.entries(TRAPS)) {
  Deno.test(`git does not start ${name}, and leaves the index alone`, async () => {
    using repo = started({ "a.ts": CODE, "same.ts": "", ".gitattributes": "* diff=x filter=x\n" });
    const springs = set(repo);
    repo.write({ "a.ts": CODE.replace("3", "5") });
    Deno.utimeSync(repo.at("same.ts"), 1, 1);
    const index = Deno.readFileSync(repo.at(".git/index"));
    const requests = [{ path: "a.ts" }, { revision: "HEAD" }, { path: "a.ts", start_line: 2 }];
    const texts = [];
    for (const request of requests) texts.push(await history(repo, request));
    for (const git of await (await Git.open(repo.workspace())).withSubmodules()) {
      await changesOf(git).catch((error) => texts.push(`${error}`));
    }
    assertEquals(texts.some((text) => text.includes("Error")), name === "a lazy fetch");
    assert(!repo.has("../marker"));
    assertEquals(Deno.readFileSync(repo.at(".git/index")), index);
    if (springs.length === 0) return;
    try {
      repo.git(...springs);
    } catch { /* The trap fails on purpose. */ }
    assert(repo.has("../marker"), "Plain git does not spring this trap.");
  });
}

Deno.test("a filter whose name cannot be overridden is refused", async () => {
  using repo = started({ "a.ts": CODE, ".gitattributes": "* filter=a=b\n" });
  repo.git("config", "filter.a=b.clean", trap(repo));
  repo.write({ "a.ts": CODE.replace("3", "5") });
  assertMatch(await history(repo, { path: "a.ts", start_line: 2 }), /cannot be turned off/);
  assert(!repo.has("../marker"));
});

Deno.test("review takes the uncommitted changes in one request, and names what it leaves out", async () => {
  using repo = started({ "a.ts": CODE, "README.md": "Old.\n" });
  repo.write({
    "README.md": "New.\n",
    "new.ts": "const fresh = 1;\n",
    "deno.lock": "{}\n",
    "api.go": "// Code generated by x. DO NOT EDIT.\n",
    ".env": "hunter2\n",
  });
  await using server = new ModelServer(["`fresh` is unused (new.ts:1)."]);
  const { json } = await review(repo, ["--json"], server);
  assertEquals([server.requests.length, json.references[0].support], [1, "supported"]);
  assertMatch(server.text(0), /1\| const fresh[^]*-Old/);
  assertNotMatch(server.text(0), /hunter2/);
  assertMatch(json.warnings.join(), /generated files: api.go, deno.lock/);
});

Deno.test("/review --staged takes only what is staged", async () => {
  using repo = started();
  repo.write({ "a.ts": CODE.replace("3", "5"), "new.ts": "unstaged\n" });
  repo.git("add", "a.ts");
  const { out } = await ibid(repo, [], { allow: ALL, env, input: "/review --staged\n" });
  assertMatch(out, /\+ {2}return 5/);
  assertNotMatch(out, /unstaged/);
});

Deno.test("a range's lines are cited where they are now, or said to be gone", async () => {
  using repo = started();
  commit(repo, "More", { "a.ts": CODE.replace("3", "5"), "b.ts": "const gone = 1;\n" });
  commit(repo, "Later", { "a.ts": numberedLines(50) + CODE.replace("3", "5"), "b.ts": "other\n" });
  await using server = new ModelServer(["It returns 5 (a.ts:52)."]);
  const { json } = await review(repo, ["HEAD~2..HEAD~1", "--json"], server);
  assertMatch(server.text(0), /Now lines 51-53[^]*gone = 1;\n\[Not in the work tree/);
  assertEquals(json.references[0].status, "verified");
});

Deno.test("a large change is read whole, in parts, and ends in one list", async () => {
  using repo = started();
  repo.write({ "big.ts": numberedLines(5000, "const value =") });
  await using server = new ModelServer(["It is 4999 (big.ts:4999)."].map((finding) => (body) => {
    const text = JSON.stringify(body.messages);
    return /4999/.test(text) ? finding : "Nothing.";
  }));
  const { json, err } = await review(repo, ["--json"], server);
  const sent = server.requests.map((_, at) => server.text(at)).join("\n");
  assertEquals(new Set(sent.match(/^\d+\| const value/gm)).size, 5000);
  assertMatch(err, new RegExp(`takes ${server.requests.length} requests`));
  assertEquals([json.references[0].status, json.is_complete], ["verified", true]);
});

Deno.test("a failed part is a warning, and makes the review incomplete", async () => {
  using repo = started();
  repo.write({ "big.ts": numberedLines(2500, "const value =") });
  await using server = new ModelServer([refusal(400, "no"), "Nothing."]);
  const { json, code } = await review(repo, ["--json"], server);
  assertEquals([code, json.is_complete], [1, false]);
  assertMatch(json.warnings.join(), /Part 1 of \d was not reviewed: big.ts/);
});

Deno.test("a user's review.md is the prompt for files and for changes", async () => {
  using repo = started();
  repo.write({ "../home/.config/ibid/skills/review.md": "Rhyme on {{subject}}." });
  await using server = new ModelServer(["Fine."]);
  for (const operand of ["retry", "HEAD"]) await review(repo, [operand], server);
  assertMatch(server.text(0) + server.text(1), /Rhyme on retry\.[^]*Rhyme on this change\./);
});

Deno.test("without the permission, a piped diff works, and the message names the flag", async () => {
  using repo = started();
  assertMatch((await ibid(repo, ["review"], { input: repo.git("show") })).out, /^a.ts:1-3/);
  for (const args of [[], ["HEAD"]]) {
    assertMatch((await ibid(repo, ["review", ...args])).err, /--allow-run=git/);
  }
});

const notebook = (code) => {
  const cells = [{ cell_type: "code", metadata: {}, outputs: [], source: [code] }];
  return JSON.stringify({ cells, metadata: {}, nbformat: 4 }, null, 1);
};

Deno.test("a notebook's diff is reviewed with no numbered lines", async () => {
  using repo = started({ "a.ipynb": notebook("df.plot()") });
  repo.write({ "a.ipynb": notebook("df.hist()") });
  await using server = new ModelServer(["No findings."]);
  await review(repo, [], server);
  assertMatch(server.text(0), /\+ +"df.hist\(\)"[^]*A notebook's diff cannot be cited/);
});

Deno.test("the history of a notebook's lines is refused", async () => {
  using repo = started({ "a.ipynb": notebook("df.plot()") });
  await using server = new ModelServer([
    call(["history", { path: "a.ipynb", start_line: 2 }]),
    "Done.",
  ]);
  await talk(repo, server)();
  assertMatch(server.text(1), /Git counts a notebook's JSON/);
});

/** A clone, in the folder `clone`, of two branches that parted after the first commit. */
function shallow(depth) {
  const repo = started();
  repo.git("checkout", "-qb", "topic");
  commit(repo, "Unrelated", { "b.ts": "1\n" });
  commit(repo, "Try more often", { "a.ts": CODE.replace("3", "5") });
  repo.git("clone", `--depth=${depth}`, "--no-single-branch", `file://${repo.root}`, "clone");
  return repo;
}

Deno.test("a review that needs what a shallow clone lacks names the cure", async () => {
  using repo = shallow(1);
  for (const revision of ["HEAD", "HEAD~1", "origin/main..HEAD", "HEAD~1..HEAD"]) {
    const { code, err } = await review(repo, [revision, "-C", "clone"]);
    assertMatch(err, /shallow clone.*git fetch --unshallow/, revision);
    assert(code > 0);
  }
  assertMatch((await ibid(repo, ["status", "-C", "clone"])).out, /clone \(a shallow clone\)/);
});

Deno.test("a shallow clone reviews the commits whose parents it has, and a true first one", async () => {
  using repo = shallow(2);
  for (const revision of ["HEAD", "origin/main"]) {
    const { out, err } = await review(repo, [revision, "-C", "clone"]);
    assertMatch(out, /^a.ts:1-3/m);
    assertNotMatch(out + err, /b\.ts|shallow/);
  }
});

Deno.test("the oldest commit of a shallow clone is not blamed", async () => {
  using repo = shallow(2);
  for (const start_line of [undefined, 1, 2]) {
    const text = await history(repo, { path: "a.ts", start_line }, "clone");
    assertMatch(text, /shallow clone/);
    assertNotMatch(text, /Unrelated/);
    assertEquals(text.includes("Try more often"), start_line !== 1);
  }
  assertMatch(await history(repo, {}, "clone"), /Unrelated/);
});

Deno.test("a range between unrelated histories says so", async () => {
  using repo = started();
  repo.git("checkout", "-q", "--orphan", "pages");
  commit(repo, "Pages");
  assertMatch(await history(repo, { revision: "main..pages" }), /histories are unrelated/);
});

function withSubmodule(folder) {
  using inner = started({ "c.ts": "const deep = 1;\n" });
  using library = started({ "b.ts": CODE, ".env": "hunter2\n", "gone.ts": "const gone = 1;\n" });
  const submodule = ["-c", "protocol.file.allow=always", "submodule"];
  library.git(...submodule, "add", inner.root, "inner");
  commit(library, "Tune the library", { "b.ts": CODE.replace("3", "4") });
  const repo = started();
  repo.git(...submodule, "add", library.root, folder);
  repo.git(...submodule, "update", "--init", "--recursive");
  commit(repo, "Add the library");
  return repo;
}

Deno.test("review takes the uncommitted changes of submodules, but not their secrets", async () => {
  using repo = withSubmodule("my libs/é");
  repo.write({
    "my libs/é/b.ts": CODE,
    "my libs/é/.env": "hunter3\n",
    "my libs/é/new.ts": "const fresh = 1;\n",
    "my libs/é/inner/c.ts": "const deep = 2;\n",
  });
  for (const [folder, start] of [[".", "my libs/é/"], ["my libs", "é/"]]) {
    const { out, err } = await review(repo, ["-C", folder]);
    const changed = out.match(/(?<=Changes to ).*/g).sort();
    assertEquals(changed, ["b.ts", "inner/c.ts", "new.ts"].map((path) => start + path));
    assertNotMatch(out, /hunter/);
    assertMatch(err, /secret or ignored: changes to 1 file/);
  }
});

Deno.test("nothing is shown of a submodule that is hidden, not even a deleted file", async () => {
  using repo = withSubmodule("private/lib");
  repo.write({ ".ibid/config.yaml": "ignore: [private/]" });
  Deno.removeSync(repo.at("private/lib/gone.ts"));
  const { out, err } = await review(repo);
  assertNotMatch(out, /gone/);
  assertMatch(err, /secret or ignored: changes to 1 file/);
});

Deno.test("a submodule that has moved, or cannot be opened, is named", async () => {
  using repo = withSubmodule("lib");
  assertMatch((await review(repo, ["HEAD"])).err, /submodule lib points to.*ibid -C lib review/);
  repo.write({ "a.ts": "changed\n", ".git/modules/lib/index": "damaged" });
  const { out, err } = await review(repo);
  assertMatch(out, /Changes to a.ts/);
  assertMatch(err, /The submodule lib is left out/);
});

Deno.test("the history of a submodule's file is that of the submodule", async () => {
  using repo = withSubmodule("lib");
  repo.write({ "lib/b.ts": `// New.\n${CODE.replace("3", "4")}` });
  for (const more of [{}, { start_line: 3 }, { revision: "HEAD" }]) {
    assertMatch(await history(repo, { path: "lib/b.ts", ...more }), /Tune the library/);
  }
  assertMatch(await history(repo, { path: "lib" }), /Add the library/);
  assertMatch(await history(repo, { path: "lib/.env" }), /access refused/);
  repo.git("submodule", "deinit", "--force", "lib");
  assertMatch(await history(repo, { path: "lib/b.ts" }), /lib is not checked out/);
});

Deno.test("review names a worktree or another clone in the tree, and leaves it out", async () => {
  using repo = started();
  repo.git("worktree", "add", "trees/x");
  repo.git("clone", ".", "copy");
  const { err } = await review(repo);
  assertMatch(err, /checkout of its own: copy\/[^]*checkout of its own: trees\/x\//);
});

Deno.test("a diff's paths are read whatever its prefixes and escapes", () => {
  const texts = ["a/b c.txt", "c/d.txt", "c/tab\there", 'w/"é"\\n'];
  const paths = [...texts, "b/b b.bin", "b/é\t.bin", "b/moved.txt", "i/new.txt"];
  using repo = started({ "a/old.txt": numberedLines(9) });
  commit(repo, "More", Object.fromEntries(texts.map((path) => [path, "1\n"])));
  repo.write(Object.fromEntries(paths.map((path) => [path, /bin$/.test(path) ? "\0" : "2\n"])));
  Deno.renameSync(repo.at("a/old.txt"), repo.at("b/moved.txt"));
  repo.git("add", "--all");
  for (const setting of ["diff.noprefix", "diff.mnemonicPrefix", "core.quotePath=false"]) {
    const changes = parseDiff(repo.git("-c", setting, "diff", "HEAD"));
    assertEquals(changes.map(({ path }) => path).sort(), paths.toSorted(), setting);
  }
  assertEquals(parseDiff("--- c/d.txt\t2020\n+++ c/d.txt\t2021\n@@ -1 +1 @@")[0].path, "c/d.txt");
});
