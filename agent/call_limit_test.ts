import { assertEquals } from "@std/assert";
import { numberedLines, Repo } from "../testing/fixtures.ts";
import { call, ModelServer } from "../testing/model_server.ts";
import { talk } from "../testing/run.ts";

Deno.test("of 18 calls in one reply 16 run, and the other two each get an error", async () => {
  using repo = new Repo({ "a.txt": numberedLines(20) });
  const read = (_, at) => ["read_file", { path: "a.txt", start_line: at + 1 }];
  await using server = new ModelServer([call(...Array.from({ length: 18 }, read)), "ok"]);
  await talk(repo, server)();
  const results = server.requests[1].messages.filter(({ role }) => role === "tool");
  assertEquals(
    results.map(({ content }) => content.slice(0, 6)),
    [...Array(16).fill("a.txt:"), "Error:", "Error:"],
  );
});
