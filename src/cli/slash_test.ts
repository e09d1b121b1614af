import { assert, assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const run = (repo, server, args, input) =>
  ibid(repo, [...args, "--base-url", server.url], { allow: ALL, input });

Deno.test("chat has slash commands and attachments", async () => {
  using repo = new Repo({
    "src/retry.ts": "// Tries again.\nfunction retry() {\n  return 3;\n}\n",
    "plain.txt": "attached text",
    ".env": "TOKEN=hunter2",
  });
  await using server = new ModelServer(["plain.txt:1", "src/retry.ts:3"]);
  const input =
    "/help\nsee @plain.txt, @.env and @decorator\n/sources\n/new\n/model other\nretry\n/nwe\n";
  const { out, err } = await run(repo, server, [], input);
  assertMatch(out, /\/sources[^]*(· plain.txt:1 [^]*){2}Using other[^]*· src\/retry.ts:3/);
  assertMatch(err, /Not attached: .env is secret[^]*no command \/nwe. Nearest: \/new/);
  assert(server.text(0).includes("1| attached text") && !server.text(0).includes("hunter2"));
  assertEquals([server.requests[1].model, server.text(1).includes("plain.txt")], ["other", false]);
});

Deno.test("/undo puts back the last edit of a conversation", async () => {
  using repo = new Repo();
  const create = call(["edit_file", { path: "a.txt", old: "", new: "one\n" }]);
  await using server = new ModelServer([create, "ok"]);
  const { out } = await run(repo, server, ["chat", "--yes"], "fix\n/undo\n");
  assertMatch(out, /Changed a.txt[^]*Deleted a.txt/);
});
