import { assert, assertEquals, assertMatch } from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const run = (repo, server, args, input) =>
  ibid(repo, [...args, "--base-url", server.url], { allow: ALL, input });

Deno.test("notes need approval, are recalled where they fit, and can be removed", async () => {
  using repo = new Repo({ "AGENTS.md": numberedLines(5000, "Use tabs.") });
  const remember = (note) => ["remember", { note }];
  const step = (body) =>
    body.messages.at(-1).content.endsWith("save")
      ? call(remember("Deploys use blue pods."), remember("Cats purr."))
      : "ok";
  await using server = new ModelServer([step]);
  await run(repo, server, ["chat"], "save\n");
  assert(!repo.has(".ibid/memory.jsonl"));
  await run(repo, server, ["chat", "--yes"], "save\n");
  await run(repo, server, ["ask", "how is it deployed?"]);
  const [system, user] = server.requests.at(-1).messages.map(({ content }) => content);
  assertMatch(user, /1\| Use tabs. 1\n[^]*Read on from line[^]*- Deploys use blue pods/);
  assert(!system.includes("tabs") && !user.includes("Cats") && user.length < 7000);

  const [{ id }] = (await run(repo, server, ["notes", "--json"])).json.notes;
  await run(repo, server, ["notes", "remove", id]);
  assertMatch((await run(repo, server, ["notes"])).out, /^\w+ {2}Cats purr.\n$/);
});

Deno.test("a removed note leaves the disk, and so does one that an earlier release removed", async () => {
  const records = [
    { id: "a", note: "kiwi" },
    { id: "a", removed: true },
    { id: "b", note: "plum" },
    { id: "c", note: "fig" },
  ];
  const lines = records.map((record) => `${JSON.stringify({ version: 1, ...record })}\n`);
  using repo = new Repo({ ".ibid/memory.jsonl": lines.join("") });
  await ibid(repo, ["notes", "remove", "b"], { allow: ALL });
  assertEquals(repo.read(".ibid/memory.jsonl"), lines[3]);
});
