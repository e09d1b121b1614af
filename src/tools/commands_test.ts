import { assert, assertEquals, assertMatch } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { hasEnded, Repo, until } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, finish, ibid, start } from "../../testing/run.ts";
import { runTool } from "../../tools.ts";
import { CommandRunner } from "./commands.ts";

const env = { PATH: Deno.env.get("PATH") };
const run = (repo, server, args, options = {}) =>
  ibid(repo, [...args, "--base-url", server.url], { allow: ALL, env, ...options });

/** What a model would be told after a command that the user approves. */
async function runCommand(repo, command, settings) {
  const index = openIndex(repo.root, settings);
  const tools = new CommandRunner(index.workspace, () => Promise.resolve({ approved: true }))
    .tools();
  const request = { name: "run_command", arguments: JSON.stringify({ command }) };
  return (await runTool(tools, request, { index })).text;
}

Deno.test("a command runs only if it is listed, and never through a shell", async () => {
  using repo = new Repo();
  const run = (command, commands = ["echo", "git status"]) =>
    runCommand(repo, command, { commands });
  assertEquals(await run(`echo "a;  b" 'c"'`), 'The command ended with exit code 0.\na;  b c"');
  for (const rest of ["; touch marker", "\ntouch marker", " $(touch marker)", " > marker"]) {
    assertMatch(await run(`echo a${rest}`), /needs a shell/);
  }
  for (const command of ["touch marker", "./echo", "git -c a=b status", "echoes"]) {
    assertMatch(await run(command), /not allowed/);
  }
  assertMatch(await run("echo", []), /no tool named run_command/);
  assert(!repo.has("marker"));
});

Deno.test("a command's output keeps its head and tail, and its time is limited", async () => {
  using repo = new Repo();
  const run = (command) =>
    runCommand(repo, command, { commands: ["seq", "sh"], command_seconds: 1 });
  const long = await run("seq 100000");
  assertMatch(long, /\n1\n2\n[^]*lines were cut[^]*\n100000$/);
  assert(long.length < 5000);
  const slow = await run("sh -c 'sleep 300 & echo $!; wait'");
  assertMatch(slow, /time-out after 1 s/);
  assert(await hasEnded(slow.split("\n")[1]));
});

Deno.test("a command sees no provider's key, whether or not ibid may read the environment", async () => {
  using repo = new Repo({ "../mine.yaml": "commands: [env]" });
  const keys = { IBID_API_KEY: "dummy-1", DEEPSEEK_API_KEY: "dummy-2", OTHER: "kept", ...env };
  for (
    const allow of [ALL, ["--allow-read", "--allow-net", "--allow-write=.", "--allow-run=env"]]
  ) {
    await using server = new ModelServer([call(["run_command", { command: "env" }]), "ok"]);
    await run(repo, server, ["edit", "x", "--yes", "--config", "../mine.yaml"], {
      allow,
      env: keys,
    });
    assertEquals([/OTHER=kept/.test(server.text(1)), /dummy/.test(server.text(1))], [true, false]);
  }
});

Deno.test("Ctrl-C ends a command's children too", async () => {
  using repo = new Repo({ "../mine.yaml": "commands: [sh]" });
  const command = "sh -c 'sleep 300 & echo $! > draft; mv draft pid; wait'";
  await using server = new ModelServer([call(["run_command", { command }])]);
  const args = ["edit", "x", "--yes", "--config", "../mine.yaml", "--base-url", server.url];
  const child = start(repo, args, { allow: ALL, env });
  await until(() => repo.has("pid"));
  child.kill("SIGINT");
  assertEquals([(await finish(child)).code, await hasEnded(repo.read("pid"))], [130, true]);
});
