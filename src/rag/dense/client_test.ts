import { assertEquals, assertMatch } from "@std/assert";
import { openIndex } from "../../../rag.ts";
import { Repo } from "../../../testing/fixtures.ts";
import { ModelServer, refusal } from "../../../testing/model_server.ts";
import { withWarnings } from "../../system/warnings.ts";

const answer = ({ input }) =>
  Response.json(
    input ? { data: input.map((_, index) => ({ index, embedding: [1, 0] })) } : { results: [] },
  );

function search(repo, embedding) {
  return openIndex(repo.root, { embedding }).search("banana");
}

async function keySentToReranker(embedder, reranker) {
  using repo = new Repo({ "a.ts": "banana", "b.ts": "banana split" });
  const rerank_url = `${reranker.url}/rerank`;
  const embedding = { base_url: embedder.url, model: "m", api_key: "sk-dummy-123", rerank_url };
  await search(repo, embedding);
  return reranker.heard.find(({ path }) => path === "/v1/rerank").headers.get("authorization");
}

Deno.test("the embedding key does not go to another server's reranker", async () => {
  await using embedder = new ModelServer([answer]);
  await using reranker = new ModelServer([answer]);
  assertEquals(await keySentToReranker(embedder, reranker), null);
});

Deno.test("the embedding key goes to the same server's reranker", async () => {
  await using server = new ModelServer([answer]);
  assertEquals(await keySentToReranker(server, server), "Bearer sk-dummy-123");
});

Deno.test("texts that are shortened for the embedding model give one warning", async () => {
  using repo = new Repo({ "a.ts": "banana split\n".repeat(60), "b.ts": "banana pie\n".repeat(60) });
  await using server = new ModelServer([
    (body) => body.input.some((text) => text.length > 400) ? refusal(413, "no") : answer(body),
  ]);
  const embedding = { base_url: server.url, model: "m" };
  const { warnings } = await withWarnings(() => search(repo, embedding));
  assertEquals(warnings, ["m got only the start of some long texts."]);
});

Deno.test("a wait that is too long to sit through is named in the warning", async () => {
  using repo = new Repo({ "a.ts": "banana" });
  await using server = new ModelServer([() => refusal(429, "slow", { "retry-after": "500" })]);
  const embedding = { base_url: server.url, model: "m" };
  const { warnings } = await withWarnings(() => search(repo, embedding));
  assertMatch(warnings[0], /It asks for a wait/);
});
