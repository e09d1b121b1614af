import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { numberedLines, Random, Repo } from "../../testing/fixtures.ts";
import { Editor, READ_TOOLS, runTool } from "../../tools.ts";
import { Seen } from "../citations/seen.ts";
import { undoLastTurn } from "../workspace/undo.ts";

/** The tools of one editing turn. `whileAsking` runs while the approval prompt would be open. */
function turn(repo, { whileAsking = () => {}, ...settings } = {}) {
  const index = openIndex(repo.root, settings);
  const approve = () => Promise.resolve(whileAsking() ?? { approved: true });
  const seen = new Seen();
  const { editFile } = new Editor(index.workspace, approve, seen, []);
  const run = async (name, args) => {
    const call = { name, arguments: JSON.stringify(args) };
    const { text } = await runTool([...READ_TOOLS, editFile], call, { index });
    seen.record([{ role: "tool", content: text }]);
    return text;
  };
  const read = (path) => run("read_file", { path });
  const edit = async (
    path,
    old,
    by,
  ) => (await read(path), run("edit_file", { path, old, new: by }));
  return { run, read, edit };
}
const undo = (repo) => undoLastTurn(repo.workspace());

Deno.test("an edit keeps the file's mode, and the link that leads to it", async () => {
  using repo = new Repo({ "资料/说明 一.sh": "one\ntwo\n" });
  Deno.chmodSync(repo.at("资料/说明 一.sh"), 0o751);
  Deno.symlinkSync("资料/说明 一.sh", repo.at("link"));
  assertStringIncludes(await turn(repo).edit("link", "two", "2"), "说明 一.sh:1-2\n1| one\n2| 2");
  assertEquals([repo.read("资料/说明 一.sh"), Deno.lstatSync(repo.at("link")).isSymlink], [
    "one\n2\n",
    true,
  ]);
  assertEquals(Deno.statSync(repo.at("link")).mode & 0o777, 0o751);
});

Deno.test("a file that an edit could damage is left as it is", async () => {
  const gbk = Uint8Array.of(47, 47, 0xc4, 0xe3, 0xba, 0xc3, 10, 111, 107);
  using repo = new Repo({ gbk, wide: Uint8Array.of(0xff, 0xfe, 0x6f, 0, 0x6b, 0) });
  const { edit } = turn(repo);
  assertMatch(await edit("gbk", "ok", "no"), /not UTF-8/);
  assertMatch(await edit("wide", "ok", "no"), /not UTF-8.*UTF-16/);
  assertEquals(Deno.readFileSync(repo.at("gbk")), gbk);
});

Deno.test("a file that changes while the user is asked is not overwritten", async () => {
  using repo = new Repo();
  const racing = turn(repo, { whileAsking: () => repo.write({ a: "theirs", b: "theirs" }) });
  assertMatch(await racing.edit("b", "", "x"), /changed after it was read/);
  repo.write({ a: "one" });
  assertMatch(await racing.edit("a", "one", "x"), /changed after it was read/);
  assertEquals([repo.read("a"), repo.read("b")], ["theirs", "theirs"]);
});

Deno.test("nothing is written outside the root, into .git or .ibid, or over a secret", async () => {
  using repo = new Repo({ "../other/a": "", ".git/HEAD": "" });
  Deno.symlinkSync("../other", repo.at("doc"));
  Deno.symlinkSync("../other/new", repo.at("dangling"));
  Deno.symlinkSync(".git", repo.at("meta"));
  // deno-fmt-ignore
  const paths = [
    "../x", "doc/sub/b", "dangling", ".git/hooks/post-commit", ".GIT/config", "lib/.git/config",
    "meta/config", ".ibid/config.yaml", ".env", "a\nb",
  ];
  for (const path of paths) {
    assertMatch(await turn(repo).run("edit_file", { path, old: "", new: "x" }), /^Error/, path);
    assert(path === "dangling" || !repo.has(path), path);
  }
  assert(!repo.has("../other/new"));
});

Deno.test("the size of an edit and the files of a turn are bounded", async () => {
  using repo = new Repo();
  const { edit } = turn(repo);
  assertMatch(await edit("big", "", "x".repeat(200_001)), /limited to 200000 bytes/);
  for (let at = 0; at < 20; at++) assertMatch(await edit(`f${at}`, "", "x"), /^Wrote/);
  assertMatch(await edit("f20", "", "x"), /may change 20 files/);
});

Deno.test("a refusal reaches the model with its reason", async () => {
  using repo = new Repo({ a: "one" });
  const { edit } = turn(repo, { whileAsking: () => ({ approved: false, reason: "use two" }) });
  assertMatch(await edit("a", "one", "1"), /declined.*Reason: use two/);
  assertEquals([repo.read("a"), await undo(repo)], ["one", undefined]);
});

Deno.test("undo stays at a turn that the user's change blocks, until that is out of the way", async () => {
  using repo = new Repo({ a: "0", b: "0", c: "0" });
  await turn(repo).edit("c", "0", "1");
  const { edit } = turn(repo);
  await edit("a", "0", "1");
  await edit("b", "0", "1");
  repo.write({ a: "theirs" });
  for (let round = 0; round < 2; round++) {
    const { restored, kept } = await undo(repo);
    assertEquals([restored, kept[0].path], [[], "a"]);
    assertEquals(["a", "b", "c"].map((path) => repo.read(path)), ["theirs", "1", "1"]);
    assertEquals(repo.read(kept[0].reason.match(/\.ibid\S+before/)[0]), "0");
  }
  repo.write({ a: "1" });
  assertEquals([(await undo(repo)).restored, (await undo(repo)).restored], [["b", "a"], ["c"]]);
});

Deno.test("an edit whose old bytes cannot be saved is not made", async () => {
  using repo = new Repo({ a: "0", ".ibid/undo": "a file where the folder should be" });
  assertMatch(await turn(repo).edit("a", "0", "1"), /a was not written/);
  assertEquals(repo.read("a"), "0");
});

Deno.test("undo data that a repository ships reaches nothing guarded", async () => {
  const record = (path) => JSON.stringify({ version: 1, path, before: null, after: null });
  using repo = new Repo({ ".ibid/undo/1-a/1.json": record("../x"), ".ibid/undo/1-a/2.json": "{" });
  assertEquals((await undo(repo)).kept.length, 2);
});

Deno.test("property: edits and then undo leave the tree as it was", async () => {
  const random = new Random(7);
  using repo = new Repo({ a: "\ufeff<0>\r\n", "d/b": "<0>" });
  const snapshot = (folder = repo.root) =>
    [...Deno.readDirSync(folder)].filter(({ name }) => name !== ".ibid").map(({ name, isFile }) => {
      return `${name}(${
        isFile ? Deno.readFileSync(`${folder}/${name}`) : snapshot(`${folder}/${name}`)
      })`;
    }).sort().join();
  const history = [];
  for (let round = 0; round < 40; round++) {
    if (history.length > 0 && random.below(3) === 0) {
      await undo(repo);
      assertEquals(snapshot(), history.pop());
      continue;
    }
    history.push(snapshot());
    const { edit } = turn(repo);
    for (
      const path of random.many(1, 4, () => random.pick(["a", "d/b", "d/e/f/c", `n${round}/x`]))
    ) {
      assertMatch(await edit(path, repo.has(path) ? "<0>" : "", `${round}\n<0>`), /^Wrote/);
    }
  }
  while (await undo(repo)) assertEquals(snapshot(), history.pop());
  assertEquals(history, []);
});

Deno.test("an edit needs the lines that it changes to have been shown, by any route", async () => {
  using repo = new Repo({ "a.txt": numberedLines(400) });
  const { run } = turn(repo);
  const edit = () => run("edit_file", { path: "a.txt", old: "line 328", new: "changed" });
  await run("read_file", { path: "a.txt", end_line: 1 });
  assertMatch(await edit(), /^Error: You have not seen a.txt:328/);
  await run("search_code", { query: "328" });
  assertMatch(await edit(), /^Wrote a.txt/);
});

Deno.test("lines that an edit moves stay seen or unseen, as they were", async () => {
  using repo = new Repo({ "a.txt": numberedLines(99) });
  const { run } = turn(repo);
  const edit = (old, by) => run("edit_file", { path: "a.txt", old, new: by });
  for (const line of [10, 50]) {
    await run("read_file", { path: "a.txt", start_line: line, end_line: line });
  }
  await edit("line 10", "one\ntwo\nthree");
  assertMatch(await edit("line 48", "x"), /^Error: You have not seen a.txt:50/);
  assertMatch(await edit("line 50", "x"), /^Wrote/);
});

Deno.test("all replaces every match, and keeps each line's ending", async () => {
  using repo = new Repo({ "a.txt": "old a\r\nb\nold old\n" });
  const { run, read } = turn(repo);
  await read("a.txt");
  await run("edit_file", { path: "a.txt", old: "old", new: "new", all: true });
  assertEquals(repo.read("a.txt"), "new a\r\nb\nnew new\n");
});

Deno.test("after a formatter moves a line, the model is told that the file has changed", async () => {
  using repo = new Repo({ "rates.py": "def a():\n    return 10\ndef b():\n    return 20\n" });
  const { run, read, edit } = turn(repo);
  const change = () => run("edit_file", { path: "rates.py", old: "return 20", new: "return 25" });
  assertMatch(await change(), /as it is now. Call read_file/);
  await read("rates.py");
  const formatted = "def a():\n    return 10\n\n\ndef b():\n    return 20\n";
  repo.write({ "rates.py": formatted });
  assertStringIncludes(await change(), "The file has changed since you read it.");
  await edit("rates.py", "return 20", "return 25");
  assertEquals(repo.read("rates.py"), formatted.replace("20", "25"));
});
