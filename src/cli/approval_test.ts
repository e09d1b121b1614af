import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer } from "../../testing/model_server.ts";
import { hasNoPty as ignore, inTerminal } from "../../testing/pty.ts";

const CHOICES = "[y]es";
const create = (path) => ["edit_file", { path, old: "", new: "text\n" }];

/** Has the model create two files, in a real terminal. Each reply is typed once its prompt shows. */
async function editAnswering(...replies) {
  using repo = new Repo();
  await using server = new ModelServer([call(create("a.txt"), create("b.txt")), "Done."]);
  await inTerminal(repo, ["edit", "go", "--base-url", server.url], replies);
  return { written: ["a.txt", "b.txt"].filter((path) => repo.has(path)), told: server.text(-1) };
}

Deno.test("in a terminal, f goes file by file, n refuses and y approves", { ignore }, async () => {
  const { written } = await editAnswering(
    [CHOICES, "f\r"],
    ["a.txt?", ""],
    [CHOICES, "n\r"],
    ["Why?", "\r"],
    ["b.txt?", ""],
    [CHOICES, "y\r"],
  );
  assertEquals(written, ["b.txt"]);
});

Deno.test("in a terminal, the reason for a refusal reaches the model", { ignore }, async () => {
  const { told } = await editAnswering([CHOICES, "no, use tabs\r"]);
  assertStringIncludes(told, "use tabs");
});

Deno.test("in a terminal, a approves the later edits too", { ignore }, async () => {
  using repo = new Repo();
  await using server = new ModelServer([call(create("a.txt")), call(create("b.txt")), "Done."]);
  await inTerminal(repo, ["edit", "go", "--base-url", server.url], [[CHOICES, "a\r"]]);
  assertEquals([repo.has("a.txt"), repo.has("b.txt")], [true, true]);
});

Deno.test("a command that is approved always is not asked about again", { ignore }, async () => {
  using repo = new Repo();
  const touch = (name) => call(["run_command", { command: `touch ${name}` }]);
  await using server = new ModelServer([touch("a"), "One.", touch("a"), touch("b"), "Two."]);
  const screen = await inTerminal(repo, ["--base-url", server.url], [
    ["> ", "one\r"],
    ["[a]lways", "a\r"],
    ["tokens in", ""],
    ["> ", "two\r"],
    ["Run touch b?", ""],
    [CHOICES, "no, stop\r"],
    ["tokens in", ""],
    ["> ", "\x04"],
  ]);
  assertEquals([screen.match(/Run touch a\?/g).length, repo.has("a"), repo.has("b")], [
    1,
    true,
    false,
  ]);
});

Deno.test("in a terminal, Ctrl-C or Escape at the prompt writes nothing", { ignore }, async () => {
  for (const key of ["\x03", "\x1b"]) {
    assertEquals((await editAnswering([CHOICES, key], ["Interrupted.", ""])).written, []);
  }
});

Deno.test("what was typed ahead does not answer a prompt", { ignore }, async () => {
  using repo = new Repo();
  const typed = Promise.withResolvers();
  await using server = new ModelServer([
    call(["list_files", {}]),
    () => typed.promise.then(() => call(create("a.txt"))),
    "Done.",
  ]);
  await inTerminal(repo, ["edit", "go", "--base-url", server.url], [
    ["list_files", "y\rrename x to "],
    ["rename x to", () => (typed.resolve(), "")],
    ["An approval is waiting", () => "y\r"],
    [CHOICES, "no, stop\r"],
  ]);
  assertEquals(repo.has("a.txt"), false);
  assertMatch(server.text(-1), /Reason: stop[^]*rename x to y$/);
});

Deno.test(
  "a correction that is waiting holds back even an edit under --yes",
  { ignore },
  async () => {
    using repo = new Repo();
    const typed = Promise.withResolvers();
    await using server = new ModelServer([
      call(["list_files", {}]),
      () => typed.promise.then(() => call(create("a.txt"))),
      "Done.",
    ]);
    await inTerminal(repo, ["--yes", "--base-url", server.url], [
      ["> ", "go\r"],
      ["list_files", "not a.txt\r"],
      ["waiting for the next step", () => (typed.resolve(), "")],
      [CHOICES, "no, see my line\r"],
      ["tokens in", ""],
      ["> ", "\x04"],
    ]);
    assertEquals(repo.has("a.txt"), false);
  },
);

Deno.test("the user is shown how a command ended", { ignore }, async () => {
  using repo = new Repo();
  await using server = new ModelServer([call(["run_command", { command: "false" }]), "It passes."]);
  const screen = await inTerminal(repo, ["edit", "go", "--base-url", server.url], [[
    CHOICES,
    "y\r",
  ]]);
  assertStringIncludes(screen, "ended with exit code 1");
});

Deno.test("a dumb terminal can hold a conversation", { ignore }, async () => {
  using repo = new Repo();
  await using server = new ModelServer([call(create("a.txt")), "Done."]);
  const replies = [["> ", "\x03"], ["To leave", "go\r"], [CHOICES, "y\r"], ["tokens in", "\x04"]];
  await inTerminal(repo, ["--base-url", server.url], replies, {
    shell: 'exec "$@"',
    env: { TERM: "dumb" },
  });
  assertEquals(repo.has("a.txt"), true);
});

Deno.test("the model's reason is shown above its diff", { ignore }, async () => {
  using repo = new Repo();
  const reply = [delta({ content: "It is needed." }), ...call(create("a.txt"))];
  await using server = new ModelServer([reply, "Done."]);
  const screen = await inTerminal(repo, ["edit", "go", "--yes", "--base-url", server.url], [], {
    env: { NO_COLOR: "1" },
  });
  assertStringIncludes(screen, "│ It is needed.\r\n--- /dev/null");
});
