import { assert, assertEquals } from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

const FILES = { "AGENTS.md": "Use tabs.", "long.txt": numberedLines(5000, "x".repeat(45)) };
const read = (step) => call(["read_file", { path: "long.txt", start_line: 1 + 200 * step }]);
const textOf = ({ tools, messages }) =>
  JSON.stringify(tools) + messages.map((one) => `${one.role} ${one.content}`).join("\n");

/** The numbers of the requests that do not start with the whole of the one before. */
function breaksIn({ requests }) {
  return [...requests.keys()].slice(1)
    .filter((at) => !textOf(requests[at]).startsWith(textOf(requests[at - 1])));
}

Deno.test("each request extends the last, the forced step and the repair included", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([read(0), read(1), "gone.ts:1", "long.txt:1"]);
  await talk(repo, server, { max_steps: 2 })();
  assertEquals([server.requests.length, breaksIn(server)], [4, []]);
});

Deno.test("a full window is trimmed at most once in four requests", async () => {
  using repo = new Repo(FILES);
  for (const context_tokens of [4096, 8192, 32_768]) {
    const reads = Array.from({ length: 24 }, (_, step) => read(step));
    await using server = new ModelServer([...reads, "Done."]);
    await talk(repo, server, { max_steps: 30, context_tokens })();
    const breaks = breaksIn(server);
    assert(breaks.length > 0, "The window never filled.");
    assert(
      breaks.every((at, n) => n === 0 || at - breaks[n - 1] >= 4),
      `${context_tokens}: ${breaks}`,
    );
    assert(server.requests.every((body) => textOf(body).length < 3 * context_tokens));
  }
});

Deno.test("across turns, the guide comes before the history", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["One."]);
  const ask = talk(repo, server);
  for (const question of ["first", "second", "third"]) await ask(question);
  assertEquals(breaksIn(server), []);
});
