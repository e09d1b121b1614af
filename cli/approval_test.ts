import { assertEquals, assertStringIncludes } from "@std/assert";
import { Repo } from "../testing/fixtures.ts";
import { call, ModelServer } from "../testing/model_server.ts";
import { available } from "../testing/optional.ts";
import { ALL, commandLine } from "../testing/run.ts";

const ignore = !available(["python3", "-I", "-c", "import pty"]);
const IN_TERMINAL = "import pty, signal, sys; signal.alarm(60); pty.spawn(sys.argv[1:])";
const CHOICES = "[y]es";
const create = (path) => ["edit_file", { path, old: "", new: "text\n" }];

/** Has the model create two files, in a real terminal. Each reply is typed once its prompt shows. */
async function editAnswering(...replies) {
  using repo = new Repo();
  await using server = new ModelServer([call(create("a.txt"), create("b.txt")), "Done."]);
  const env = { PATH: Deno.env.get("PATH") };
  const options = commandLine(repo, ["edit", "go", "--base-url", server.url], { allow: ALL, env });
  const args = ["-I", "-c", IN_TERMINAL, Deno.execPath(), ...options.args];
  const child = new Deno.Command("python3", { ...options, args, stderr: "inherit" }).spawn();
  const keyboard = child.stdin.getWriter();
  let screen = "";
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    screen += text;
    if (replies.length === 0 || !screen.includes(replies[0][0])) continue;
    screen = "";
    await keyboard.write(new TextEncoder().encode(replies.shift()[1]));
  }
  await Promise.all([keyboard.close(), child.status]);
  return { written: ["a.txt", "b.txt"].filter((path) => repo.has(path)), told: server.text(-1) };
}

Deno.test("in a terminal, n refuses an edit and y approves one", { ignore }, async () => {
  const { written } = await editAnswering([CHOICES, "n\r"], ["Why?", "\r"], [CHOICES, "y\r"]);
  assertEquals(written, ["b.txt"]);
});

Deno.test("in a terminal, the reason for a refusal reaches the model", { ignore }, async () => {
  const { told } = await editAnswering([CHOICES, "no, use tabs\r"], [CHOICES, "y\r"]);
  assertStringIncludes(told, "use tabs");
});

Deno.test("in a terminal, a approves the later edits too", { ignore }, async () => {
  assertEquals((await editAnswering([CHOICES, "a\r"])).written, ["a.txt", "b.txt"]);
});

Deno.test("in a terminal, Ctrl-C at the prompt writes nothing", { ignore }, async () => {
  assertEquals((await editAnswering([CHOICES, "\x03"])).written, []);
});
