import { assertEquals, assertMatch, assertRejects } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";
import { Editor, readFile, runTool } from "../../tools.ts";
import { Seen } from "../citations/seen.ts";
import { withWarnings } from "../system/warnings.ts";
import { undoLastTurn } from "../workspace/undo.ts";
import { fileTools, replaceWhole } from "./files.ts";

async function turnOf(repo, calls, { approved = true, ...settings } = {}) {
  await using server = new ModelServer([call(...calls), "Done."]);
  const approve = () => Promise.resolve({ approved });
  return await talk(repo, server, settings)("unmatched", { approve });
}

Deno.test("a move and a deletion are undone with their bytes and modes", async () => {
  using repo = new Repo({ "run.sh": "echo\r\n", "data.bin": new Uint8Array(40), "empty": "" });
  for (const path of ["run.sh", "data.bin"]) Deno.chmodSync(repo.at(path), 0o755);
  repo.git("init", "-q");
  repo.git("add", ".");
  repo.git("commit", "-qm", "first");
  await turnOf(repo, [
    ["move_file", { path: "run.sh", to: "bin/go.sh" }],
    ["delete_file", { path: "data.bin" }],
    ["delete_file", { path: "empty" }],
  ]);
  assertEquals(repo.git("status", "-s"), " D data.bin\n D empty\n D run.sh\n?? bin/\n");
  assertEquals(Deno.statSync(repo.at("bin/go.sh")).mode & 0o777, 0o755);
  await undoLastTurn(repo.workspace());
  assertEquals(repo.git("status", "-s"), "");
  assertEquals(repo.has("bin"), false);
});

Deno.test("a move never overwrites, and no secret or link is moved or deleted", async () => {
  using repo = new Repo({ "a": "1", "b": "2", ".env": "KEY=1" });
  Deno.symlinkSync("a", repo.at("link"));
  const { tool_calls } = await turnOf(repo, [
    ["move_file", { path: "a", to: "b" }],
    ["move_file", { path: ".env", to: "c" }],
    ["move_file", { path: "a", to: "../out" }],
    ["delete_file", { path: "link" }],
  ]);
  const errors = tool_calls.map(({ error }) => error).join("\n");
  assertMatch(errors, /never overwrites[^]*secret[^]*outside[^]*is a link/);
  assertEquals([repo.read("a"), repo.read("b")], ["1", "2"]);
});

Deno.test("a deletion that is declined deletes nothing", async () => {
  using repo = new Repo({ "a": "1" });
  await turnOf(repo, [["delete_file", { path: "a" }]], { approved: false });
  assertEquals(repo.has("a"), true);
});

Deno.test("the turn and its undoing both say that a command ran", async () => {
  using repo = new Repo({ "a": "1", "c": "2" });
  const calls = [["run_command", { command: "mv a b" }], ["delete_file", { path: "c" }]];
  const turn = await turnOf(repo, calls, { commands: ["mv"] });
  assertMatch(turn.warnings.join(), /mv a b ran, and ibid undo cannot/);
  const { warnings } = await withWarnings(() => undoLastTurn(repo.workspace()));
  assertMatch(warnings.join(), /not undone: mv a b/);
});

Deno.test("long output of a command can be read in pages", async () => {
  using repo = new Repo();
  const calls = [["run_command", { command: "seq 5000" }], ["read_output", { start_line: 2500 }]];
  const { events } = await turnOf(repo, calls, { commands: ["seq"] });
  const [ends, page] = events.filter(({ type }) => type === "tool_end").map(({ text }) => text);
  assertMatch(ends, /\n80\n.*start_line=81[^]*\n5000/);
  assertMatch(page, /^2500\n[^]*2699\n.*start_line=2700/);
});

Deno.test("a plan that is declined changes nothing", async () => {
  using repo = new Repo({ "a": "1" });
  await using server = new ModelServer([
    "1. Delete a",
    call(["delete_file", { path: "a" }]),
    "Done.",
  ]);
  const asked = [];
  const approve = ({ details }) => Promise.resolve({ approved: asked.push(details) === 0 });
  const error = await talk(repo, server)("do", { approve, plan: true }).catch((e) => e);
  assertMatch(error.message, /declined/);
  assertEquals([asked, repo.has("a")], [["1. Delete a"], true]);
});

Deno.test("a move stays if its old place is taken, and an emptied folder goes and comes back", async () => {
  using repo = new Repo({ "a": "1", "old/b": "2" });
  await turnOf(repo, [["move_file", { path: "a", to: "c" }], ["delete_file", { path: "old/b" }]]);
  assertEquals(repo.has("old"), false);
  repo.write({ "a": "the user's" });
  const { kept } = await undoLastTurn(repo.workspace());
  assertEquals(kept.map(({ path }) => path), ["c"]);
  assertEquals([repo.read("a"), repo.read("c"), repo.has("old")], ["the user's", "1", false]);
  Deno.removeSync(repo.at("a"));
  await undoLastTurn(repo.workspace());
  assertEquals([repo.read("a"), repo.read("old/b")], ["1", "2"]);
});

Deno.test("undo stops at a turn that only ran a command", async () => {
  using repo = new Repo({ "a": "1" });
  await turnOf(repo, [["delete_file", { path: "a" }]]);
  await turnOf(repo, [["run_command", { command: "true" }]], { commands: ["true"] });
  await assertRejects(() => undoLastTurn(repo.workspace()), Error, "only ran true");
  assertEquals(repo.has("a"), false);
  assertEquals((await undoLastTurn(repo.workspace())).restored, ["a"]);
});

Deno.test("a plan is written again for a reason, and a declined step is not tried again", async () => {
  using repo = new Repo({ "a": "1" });
  const remove = call(["delete_file", { path: "a" }]);
  await using server = new ModelServer([
    "1. Burn a",
    "1. Delete a",
    remove,
    "No.",
    "FAIL",
    "Done.",
  ]);
  const asked = [];
  const approve = ({ details, action }) => {
    asked.push(details ?? action);
    return Promise.resolve({ approved: details === "1. Delete a", reason: "too harsh" });
  };
  await talk(repo, server)("do", { approve, plan: true });
  assertEquals(asked, ["1. Burn a", "1. Delete a", "Delete a"]);
  assertMatch(server.text(1), /Burn a[^]*too harsh/);
  assertMatch(server.text(-1), /\(failed\)[^]*declined.*too harsh/);
});

Deno.test("write_file replaces only a file that was read in full, as it is now", async () => {
  using repo = new Repo({ a: "one\n", long: numberedLines(300) });
  const index = openIndex(repo.root);
  const seen = new Seen();
  const editor = new Editor(index.workspace, () => Promise.resolve({ approved: true }), seen, []);
  const run = async (name, args) => {
    const call = { name, arguments: JSON.stringify(args) };
    const { text } = await runTool([readFile, ...fileTools(editor)], call, { index });
    seen.record([{ role: "tool", content: text }]);
    return text;
  };
  const write = (path) => run("write_file", { path, content: "mine" });
  assertMatch(await write("a"), /Read from line 1/);
  await run("read_file", { path: "a" });
  repo.write({ a: "one\ntwo\n" });
  assertMatch(await write("a"), /Read from line 2/);
  await run("read_file", { path: "long" });
  assertMatch(await write("long"), /Read from line 201/);
  await run("read_file", { path: "long", start_line: 201 });
  assertMatch(await write("long"), /^Wrote/);
});

Deno.test("a file that is replaced keeps its byte-order mark and its line endings", () => {
  assertEquals(replaceWhole("\ufeffa\r\nb\r\n", "x\ny\n"), "\ufeffx\r\ny\r\n");
});
