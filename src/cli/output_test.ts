// What a person sees in a terminal: excerpts, citations, commands and waiting.
import {
  assert,
  assertEquals,
  assertMatch,
  assertNotMatch,
  assertStringIncludes,
} from "@std/assert";
import { stripAnsiCode } from "@std/fmt/colors";
import { Repo } from "../../testing/fixtures.ts";
import { call, hang, ModelServer } from "../../testing/model_server.ts";
import { hasNoPty, inTerminal } from "../../testing/pty.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { LineEditor } from "./line_editor.ts";
import { wrapLine } from "./rows.ts";
import { renderDiff } from "./render.ts";
import { bold, cyan, red } from "./terminal.ts";

const handler = (name) =>
  `function ${name}() {\n${`  retryUpload("${name}");\n`.repeat(6)}}\n${"// other\n".repeat(30)}`;
const FILES = Object.fromEntries(
  ["a", "b", "c", "d"].map((name) => [
    `${name}.js`,
    [1, 2, 3].map((at) => handler(name + at)).join(""),
  ]),
);
const env = { PATH: Deno.env.get("PATH") };
const inScreen = (repo, args, replies = []) =>
  inTerminal(repo, args, replies, { shell: 'stty rows 30 cols 80; "$@"', env: { NO_COLOR: "1" } });
const terminalTest = (name, fn) => Deno.test({ name, ignore: hasNoPty, fn });

Deno.test("a pipe gets every excerpt, under one heading for each file and in its order", async () => {
  using repo = new Repo(FILES);
  const { results } = (await ibid(repo, ["search", "retryUpload", "--json"])).json;
  const files = (await ibid(repo, ["search", "retryUpload"])).out.trim().split("\n\n");
  assertEquals(files.map((text) => text.split(":")[0]), [
    ...new Set(results.map(({ path }) => path)),
  ]);
  for (const text of files) {
    const lines = text.match(/^ *\d+(?= │)/gm).map(Number);
    assertEquals(lines, [...new Set(lines)].sort((a, b) => a - b));
    assertEquals(
      text.split("… ┆").length - 1,
      lines.filter((line, at) => at > 0 && lines[at - 1] < line - 1).length,
    );
    for (const { start_line } of results.filter(({ path }) => text.startsWith(path))) {
      assert(lines.includes(start_line));
    }
  }
});

terminalTest("a terminal gets the best excerpts that fit, and is told of the rest", async () => {
  using repo = new Repo(FILES);
  for (const command of ["ask", "search"]) {
    const screen = await inScreen(repo, [command, "retryUpload b2"]);
    assert(screen.split("\n").length <= 30, screen);
    assertMatch(screen, /function b2[^]*\d+ more excerpts in \d files?\. --all shows/);
    assertNotMatch(await inScreen(repo, [command, "retryUpload b2", "--all"]), /more excerpt/);
  }
});

Deno.test("an overview says what the project is, then how it is laid out, and no boilerplate", async () => {
  using repo = new Repo({
    "README.md": "[![Build](b.svg)](ci)\n\nKettle is a queue for small jobs.\n",
    "CODE_OF_CONDUCT.md": "This project is kind. The project does what a project should do.\n",
    "Makefile": "test:\n\tgo test\n",
    "src/queue.go": "package queue\n",
  });
  const { out } = await ibid(repo, ["ask", "What does this project do?"]);
  assertMatch(out, /^README.md:3\n.*Kettle is a queue.*\n\nFolders: src[^]*Makefile:1-2/);
  assertNotMatch(out, /CONDUCT|Build/);
});

Deno.test("an unchecked citation shows its code, and its mark is explained once", async () => {
  using repo = new Repo({ "a.js": "// Adds.\nconst total = price + tax;\n" });
  await using server = new ModelServer(["It is summed up there (a.js:1-2)."]);
  const { out } = await ibid(repo, ["chat", "--base-url", server.url], {
    allow: ALL,
    input: "total?\ntotal?\n",
  });
  assertMatch(out, /· a.js:1-2 unchecked\n +2 │ const total = price \+ tax;/);
  assertEquals(out.match(/· means that/g).length, 1);
});

Deno.test("the user sees the end of a command's output, with no escape sequence, and its exit code", async () => {
  using repo = new Repo({
    "run.sh": "seq 30; printf '1%%\\r99%%\\n\\033]0;title\\007\\033[31mbroken\\007\\n'; exit 3\n",
  });
  await using server = new ModelServer([call(["run_command", { command: "sh run.sh" }]), "Fine."]);
  repo.write({ "../config.yaml": "commands: [sh]" });
  const args = ["edit", "Run it.", "--yes", "--base-url", server.url, "--config", "../config.yaml"];
  const { err } = await ibid(repo, args, { allow: ALL, env });
  assertMatch(
    err,
    /→ sh run.sh\n {2}┆ 22 earlier lines\n {2}│ 23\n[^]*│ 99%\n {2}│ broken\n {2}ended with exit code 3\n/,
  );
  assertStringIncludes(server.text(1), "30\n99%\nbroken");
});

terminalTest(
  "!COMMAND runs at once, and its masked output goes with the next question only",
  async () => {
    const token = `ghp_${"a1B2".repeat(9)}`;
    using repo = new Repo({ "t.txt": `${token}\n` });
    await using server = new ModelServer(["!touch by_model", "Second."]);
    const screen = await inScreen(repo, ["chat", "--base-url", server.url], [
      ["> ", "!cat t.txt | sed s/^/got:\\ /\r"],
      ["next question", ""],
      ["> ", "why?\r"],
      ["by_model", ""],
      ["tokens in", ""],
      ["> ", "and?\r"],
      ["Second.", ""],
      ["tokens in", ""],
      ["> ", "exit\r"],
    ]);
    assertMatch(stripAnsiCode(screen), RegExp(`│ got: ${token}\\s+ended with exit code 0`));
    assertMatch(server.text(0), /The user ran `cat t.txt.*exit code 0[^]*got: \[secret:/);
    assertEquals([server.requests.length, server.text(1).includes("got:"), repo.has("by_model")], [
      2,
      false,
      false,
    ]);
  },
);

Deno.test("!COMMAND is not run from a pipe", async () => {
  using repo = new Repo();
  const { code, err } = await ibid(repo, ["chat"], { allow: ALL, env, input: "!touch piped\n" });
  assertEquals([code, repo.has("piped")], [1, false]);
  assertStringIncludes(err, "typed in a terminal");
});

terminalTest("!COMMAND is not recalled from a file", async () => {
  const records = ["first?", "!touch shipped"].map((line) =>
    `${JSON.stringify({ version: 1, line })}\n`
  );
  using repo = new Repo({ ".ibid/history.jsonl": records.join("") });
  await inScreen(repo, ["chat"], [["> ", "\x1b[A"], ["> first?", "\x15exit\r"]]);
  assert(!repo.has("shipped"));
});

Deno.test("Shift-Enter starts a new line, in each way that terminals report it", () => {
  for (
    const key of [
      "\x1b[27;2;13~",
      "\x1b[13;2u",
      "\x1b[13;2:1u",
      "\x1b[13;2~",
      "\x1bOM",
      "\x1b\r",
      "\n",
    ]
  ) {
    const editor = new LineEditor("", [""], () => []);
    const outcomes = ["check", key, "then", "\r"].map((keys) => editor.receive(keys));
    assertEquals([editor.text, outcomes], ["check\nthen", [
      undefined,
      undefined,
      undefined,
      "send",
    ]]);
  }
});

terminalTest("a slow model is shown to be reading the prompt, and Ctrl-C stops it", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([() => hang()]);
  const screen = await inScreen(repo, ["ask", "retryUpload?", "--base-url", server.url], [[
    "1 s. Ctrl-C",
    "\x03",
  ]]);
  assertMatch(screen, /reading the prompt, about \d+00 tokens… 1 s[^]*Interrupted/);
});

Deno.test("a line is wrapped after a space if it has one, and by its width on the screen", () => {
  assertEquals(wrapLine("\tone two three", 11), ["    one two", "three"]);
  assertEquals(wrapLine("  abcdefghij", 8), ["  abcdef", "ghij"]);
  assertEquals(wrapLine("日本語のテキスト", 8), ["日本語の", "テキスト"]);
  assertEquals(wrapLine("", 8), [""]);
});

terminalTest("long lines stay clear of the bar in a terminal, and whole in a pipe", async () => {
  const line = `\t// retryUpload ${"waits and tries again ".repeat(5)}at last`;
  const folders = ["first", "second", "third", "fourth"].map((name) => `${name}_long_folder_name`);
  using repo = new Repo({
    "a.js": `${line}\n`,
    ...Object.fromEntries(folders.map((name) => [`${name}/b.txt`, "text\n"])),
  });
  assertMatch(
    await inScreen(repo, ["search", "retryUpload"]),
    / {2}1 │ {5}\/\/ retryUpload .{50,59}\r\n {4}│ \w.* at last/,
  );
  assertStringIncludes((await ibid(repo, ["search", "retryUpload"])).out, line);
  const overview = await inScreen(repo, ["ask", "What does this project do?"]);
  assertMatch(overview, /Folders: .*\/,\r\n {2}\w+_long_folder_name/);
});

terminalTest("a command's long lines are folded to the screen, and counted", async () => {
  using repo = new Repo({ "wide.txt": `${"word ".repeat(20)}\n`.repeat(20) });
  const screen = await inScreen(repo, ["chat"], [
    ["> ", "!cat wide.txt\r"],
    ["exit code 0", ""],
    ["> ", "exit\r"],
  ]);
  assertMatch(screen, /┆ 9 earlier lines\r\n(?: {2}│ word.*\r\n){22} {2}ended with/);
});

terminalTest(
  "where cbreak is refused, as on Windows, a turn runs and Ctrl-C stops it",
  async () => {
    using repo = new Repo(FILES);
    repo.write({
      "../windows.js": `const setRaw = Deno.stdin.setRaw.bind(Deno.stdin);
      Deno.stdin.setRaw = (isOn, options) => {
        if (options?.cbreak) throw new Deno.errors.NotSupported("The operation is not supported");
        setRaw(isOn);
      };`,
    });
    await using server = new ModelServer([() => hang()]);
    const shell = 'deno=$1; shift 2; "$deno" run --preload ../windows.js "$@"';
    await inTerminal(repo, ["chat", "--base-url", server.url], [
      ["> ", "retryUpload?\r"],
      ["reading the prompt", "!echo later\r"],
      ["!echo later (waiting for the end of the turn)", "\x03"],
      ["Interrupted.", ""],
      ["exit code 0", ""],
      ["> ", "exit\r"],
    ], { shell });
  },
);

Deno.test("a diff's names are bold, and a deleted line that looks like one is red", () => {
  assertEquals(
    renderDiff("--- a/q.sql\n+++ b/q.sql\n@@ -1 +0,0 @@\n--- note\n").split("\n"),
    [bold("--- a/q.sql"), bold("+++ b/q.sql"), cyan("@@ -1 +0,0 @@"), red("--- note")],
  );
});
