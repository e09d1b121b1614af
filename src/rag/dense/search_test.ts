import { assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../../../testing/fixtures.ts";
import { ModelServer, refusal } from "../../../testing/model_server.ts";
import { ALL, ibid } from "../../../testing/run.ts";

const FILES = { "a.ts": "automobile", "b.ts": "banana", "c.ts": "banana banana split" };
const meaning = (text) => /car|automobile/.test(text) ? [0.9, 0.1] : [0.1, 0.9];
const embeddings = ({ input }) =>
  Response.json({
    data: input.map((text, index) => ({ index, embedding: meaning(text) })).reverse(),
  });

function configure(repo, embedding) {
  const settings = { embedding, providers: { custom: { embedding_batch: 2 } } };
  repo.write({ "../home/.config/ibid/config.yaml": JSON.stringify(settings) });
}
async function search(repo, query) {
  const { json, err } = await ibid(repo, ["search", query, "--json"], { allow: ALL });
  return { paths: json.results.map(({ path }) => path), err };
}
const isProbe = ({ input }) => input[0].startsWith("function parse");
const sizes = (server) =>
  server.requests.splice(0).filter((body) => !isProbe(body)).map(({ input }) => input.length);

Deno.test("embeddings find by meaning, in batches, once for each text and model", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([embeddings]);
  configure(repo, { base_url: server.url, model: "one" });
  assertEquals((await search(repo, "car")).paths[0], "a.ts");
  assertEquals(sizes(server), [2, 1, 1, 2, 2]);
  repo.write({ "a.ts": FILES["a.ts"], "b.ts": "cherry" });
  await search(repo, "car");
  assertEquals(sizes(server), [1, 1, 2, 2]);
  configure(repo, { base_url: server.url, model: "two" });
  await search(repo, "car");
  assertEquals(sizes(server), [2, 1, 1, 2, 2]);
});

Deno.test("when the server fails, hashed search answers, and embedding resumes later", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([embeddings, embeddings, refusal(400, "down"), embeddings]);
  configure(repo, { base_url: server.url, model: "one" });
  const { paths, err } = await search(repo, "split");
  assertEquals(paths, ["c.ts"]);
  assertMatch(err, /Searching without embeddings.*down/);
  await ibid(repo, ["index"], { allow: ALL });
  assertEquals(sizes(server), [2, 1, 1]);
});

Deno.test("a reranker reorders the top hits", async () => {
  using repo = new Repo(FILES);
  const before = (await search(repo, "banana")).paths;
  const results = [{ index: 1, relevance_score: 5 }, { index: 0, relevance_score: -1 }];
  await using server = new ModelServer([Response.json({ results })]);
  configure(repo, { rerank_url: `${server.url}/rerank` });
  assertEquals((await search(repo, "banana")).paths, before.toReversed());
  assertEquals(server.heard[0].path, "/v1/rerank");
});

Deno.test("a batch that is too large is split, and its texts stay whole", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([
    (body) => body.input.length > 1 ? refusal(413, "no") : embeddings(body),
  ]);
  configure(repo, { base_url: server.url, model: "one" });
  assertEquals([(await search(repo, "car")).paths[0], sizes(server).slice(0, 5)], ["a.ts", [
    2,
    1,
    1,
    1,
    1,
  ]]);
});

Deno.test("another model under the same name is noticed, and its vectors are made again", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([embeddings]);
  configure(repo, { base_url: server.url, model: "one" });
  await search(repo, "car");
  for (const change of [(vector) => vector.toReversed(), (vector) => [...vector, 0]]) {
    server.script[0] = ({ input }) =>
      Response.json({
        data: input.map((text, index) => ({ index, embedding: change(meaning(text)) })),
      });
    const { paths, err } = await search(repo, "car");
    assertEquals(paths[0], "a.ts");
    assertMatch(err, /is now another model/);
  }
  assertEquals((await search(repo, "car")).err, "");
});

Deno.test("a reranker may give its ranking as data", async () => {
  using repo = new Repo(FILES);
  const before = (await search(repo, "banana")).paths;
  const data = [{ index: 1, relevance_score: 0.9 }, { index: 0, relevance_score: 0.1 }];
  await using server = new ModelServer([Response.json({ object: "list", data })]);
  configure(repo, { rerank_url: `${server.url}/rerank` });
  assertEquals(await search(repo, "banana"), { paths: before.toReversed(), err: "" });
});

Deno.test("queries and documents get their prompts, and a new prompt makes new vectors", async () => {
  using repo = new Repo({ "a.ts": "automobile", "b.ts": "banana" });
  await using server = new ModelServer([embeddings]);
  const nomic = "text-embedding-Nomic-Embed-Text-v1.5";
  const cases = [
    [{ model: "embeddinggemma:300m" }, "task: search result | query: ", "title: none | text: "],
    [{ model: nomic }, "search_query: ", "search_document: "],
    [{ model: nomic, document_prompt: "" }, "search_query: ", ""],
    [{ model: "unknown" }, "", ""],
    [{ model: "unknown", query_prompt: "Q: ", document_prompt: "D: " }, "Q: ", "D: "],
  ];
  for (const [embedding, query, document] of cases) {
    configure(repo, { base_url: server.url, ...embedding });
    assertEquals((await search(repo, "car")).err, "");
    const [, chunks, asked, scored] = server.requests.splice(0).map(({ input }) => input);
    assertEquals(chunks, [`${document}a.ts\nautomobile`, `${document}b.ts\nbanana`]);
    assertEquals([asked, scored[0]], [[`${query}car`], `${query}car`]);
    assertEquals(scored[1].split("a.ts")[0], document);
  }
});
