import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, hang, ModelServer } from "../../testing/model_server.ts";
import { hasNoPty as ignore, inTerminal } from "../../testing/pty.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { renderMarkdown } from "./markdown.ts";
import { widthOf } from "./rows.ts";
import { escapeControlCodes } from "./terminal.ts";

const FILES = { "src/retry.ts": "export function retry() {}\n", "my notes.md": "x\n" };
const READY = "\x1b[?2004h";
const LEAVE = [READY, "\x04"];
const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const rendered = (text, columns) => escapeControlCodes(renderMarkdown(text, [], columns), false);

/** Holds a conversation, and returns the screen and the questions as they were saved. */
async function chat(repo, replies, script = ["Fine."], options = {}) {
  await using server = new ModelServer(script);
  const screen = await inTerminal(repo, ["--base-url", server.url], replies, options);
  const saved = repo.has(".ibid/history.jsonl") ? repo.read(".ibid/history.jsonl") : "";
  const lines = saved.split("\n").filter(Boolean).map((line) => JSON.parse(line).line);
  return { screen, lines, server };
}

Deno.test("a paste of 100 kB waits for Enter, and is drawn once", { ignore }, async () => {
  using repo = new Repo(FILES);
  const text = `${"word ".repeat(19).concat("\tend\r").repeat(1000)}last\r`;
  const { screen, lines } = await chat(repo, [[READY, paste(text)], ["last", "more\r"], LEAVE]);
  assertEquals(lines, [`${text.replaceAll("\r", "\n")}more`]);
  assert(screen.length < 2 * text.length);
});

Deno.test("keys edit whole characters and words", { ignore }, async () => {
  using repo = new Repo(FILES);
  const keys = "one 日本👨‍👩‍👧\x7f\x1b[DX\x05 two\x17three\x01\x1b[3~O\r";
  assertEquals((await chat(repo, [[READY, keys], LEAVE])).lines, ["One 日X本 three"]);
});

Deno.test("Tab completes commands and paths", { ignore }, async () => {
  using repo = new Repo(FILES);
  const { lines } = await chat(repo, [[READY, "/sou\t\r"], [READY, "@s\t\t@my\t@ret\t\r"], LEAVE]);
  assertEquals(lines, ["/sources", '@src/retry.ts @"my notes.md" @src/retry.ts']);
});

Deno.test("history lasts across runs, without the key", { ignore }, async () => {
  using repo = new Repo(FILES);
  const env = { IBID_API_KEY: "sk-dummy-123" };
  await chat(repo, [[READY, "is sk-dummy-123 ok\r"], LEAVE], undefined, { env });
  const { lines } = await chat(repo, [[READY, "\x1b[A now\r"], LEAVE]);
  assertEquals(lines, ["is [key] ok", "is [key] ok now"]);
});

Deno.test("shipped history is only text, and is not sent", { ignore }, async () => {
  const line = "\x1b]0;title\x07/undo\ry\r";
  const records = [{ version: 1, line }, { version: 1, line: {} }];
  using repo = new Repo({
    ".ibid/history.jsonl": records.map((r) => JSON.stringify(r)).join("\n"),
  });
  const { screen, server } = await chat(repo, [[READY, "\x1b[A"], ["\\u001b]0;", "\x03"], LEAVE]);
  assertEquals([screen.includes("\x1b]0;"), server.requests.length], [false, 0]);
});

Deno.test("the terminal is left as it was found, even by a signal", { ignore }, async () => {
  using repo = new Repo(FILES);
  const shell = `stty -g; sh -c 'echo "pid $$"; exec "$@"' sh "$@"; stty -g`;
  const stop = (screen) => (Deno.kill(Number(screen.match(/pid (\d+)/)[1]), "SIGTERM"), "");
  const { screen } = await chat(repo, [[READY, stop]], undefined, { shell });
  const [before, after] = screen.match(/(?:[\da-f]+:){9}\S+/g);
  assertEquals([after, screen.match(/\?2004[hl]/g).at(-1)], [before, "?2004l"]);
});

Deno.test("an answer is rendered, with links, flags and totals", { ignore }, async () => {
  using repo = new Repo(FILES);
  const answer = "**Here** is `retry` (src/retry.ts:1), not gone.ts:9. \x1b]8;;http://evil\x07";
  const { screen } = await chat(repo, [[READY, "retry\r"], LEAVE], [answer]);
  assertStringIncludes(screen, "\x1b[1mHere\x1b[22m");
  assertStringIncludes(screen, `\x1b]8;;file://${repo.root}/src/retry.ts#1\x1b\\`);
  assertStringIncludes(screen, "gone.ts:9 [missing]");
  assert(!screen.includes("\x1b]8;;http"));
  assertMatch(screen, /tokens in, \d+ out · conversation \d+ · window \d+% full/);
});

Deno.test("an answer stays raw when only it is piped", { ignore }, async () => {
  using repo = new Repo(FILES);
  await chat(repo, [[READY, "hi\r"], LEAVE], ["# **Raw**"], { shell: '"$@" > ../out' });
  assertMatch(Deno.readTextFileSync(`${repo.root}/../out`), /^# \*\*Raw\*\*\n/);
});

Deno.test("the time waited is shown until Ctrl-C ends the turn", { ignore }, async () => {
  using repo = new Repo(FILES);
  const replies = [[READY, "hi\r"], [" 1 s", "\x03"], LEAVE];
  const { screen } = await chat(repo, replies, [() => hang()], { shell: 'exec "$@"' });
  assertStringIncludes(screen, "Interrupted.");
});

Deno.test("/diff shows what the conversation applied", async () => {
  using repo = new Repo(FILES);
  const create = (path) => call(["edit_file", { path, old: "", new: "text\n" }]);
  await using server = new ModelServer([create("a.txt"), "Done.", create("b.txt"), "Done."]);
  const input = "/diff\none\ntwo\n/diff\n";
  const { out } = await ibid(repo, ["--yes", "--base-url", server.url], { allow: ALL, input });
  assertMatch(out, /^No diff was applied[^]*\+\+\+ b\/a.txt[^]*\+\+\+ b\/b.txt/);
  const { json } = await ibid(repo, ["diff", "--json"]);
  assertEquals(json.patches.map(({ path }) => path), ["a.txt", "b.txt"]);
});

Deno.test("prose wraps at words under its marker, and code does not wrap", () => {
  const code = "a very long line of code that goes on";
  assertEquals(
    rendered(`- one two **three**, four five\n\n\`\`\`\n${code}\n\`\`\``, 16),
    `• one two three,\n  four five\n\n\`\`\`\n${code}\n\`\`\``,
  );
});

Deno.test("wide characters, long words and tables keep within the width", () => {
  const long = `${"日本語".repeat(20)} ${"x".repeat(70)}`;
  const text =
    `${long}\n\n|a|b|\n|-|-|\n|${long}|${long}|\n\n|a|b|c|\n|-|-|-|\n|${long}|${long}|${long}|`;
  const rows = rendered(text, 30).split("\n");
  assert(rows.every((row) => widthOf(row) <= 30));
  assertEquals(rows.join("").match(/[x語]/g).length, 6 * 90);
});

Deno.test(
  "a line typed in mid-turn goes with the next step, and Escape stops",
  { ignore },
  async () => {
    using repo = new Repo(FILES);
    const typed = Promise.withResolvers();
    const { screen, server } = await chat(repo, [
      [READY, "hi\r"],
      [" 1 s", "use tabs\r"],
      ["waiting for the next step", () => (typed.resolve(), "")],
      ["list_files", ""],
      [" 1 s", "\x1b"],
      LEAVE,
    ], [() => typed.promise.then(() => call(["list_files", {}])), () => hang()]);
    assertEquals(server.requests[1].messages.at(-1).content, "use tabs");
    assertStringIncludes(screen, "Interrupted.");
  },
);
