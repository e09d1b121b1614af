import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo, until } from "../../testing/fixtures.ts";
import { call, hang, ModelServer, refusal } from "../../testing/model_server.ts";
import { ALL, serve } from "../../testing/run.ts";

const FILES = {
  "retry.ts": "export const retry = 3;\n",
  "sub/b.ts": "retry\n",
  "../other/a.ts": "retry",
};
const eventsOf = async (response) =>
  [...(await response.text()).matchAll(/^event: ?(.*)\ndata: ?(.*)/gm)].map((
    [, name, data],
  ) => [name, JSON.parse(data)]);

Deno.test("what is foreign, malformed or outside is refused with a JSON error", async () => {
  using repo = new Repo({ ...FILES, ".git/HEAD": "" });
  Deno.symlinkSync("../other", repo.at("link"));
  await using ibid = await serve(repo);
  assertMatch(ibid.url, /^http:\/\/127.0.0.1:\d+\/#token=\w{32,}$/);
  const query = "retry";
  const cases = [
    [401, { query }, { headers: { authorization: "Bearer wrong" } }],
    [403, { query }, { headers: { origin: "http://other.test" } }],
    [415, { query }, { headers: { "content-type": "text/plain" } }],
    [400, {}, { body: "{" }],
    [400, [query]],
    [400, { query: 3 }],
    [400, { query, top_k: 0 }],
    [413, { query: "x".repeat(1_000_001) }],
    ...["..", "link", `${repo.base}/other`, ".git"].map((
      project_path,
    ) => [403, { query, project_path }]),
    [400, { query, project_path: "gone" }],
    [405, undefined],
  ];
  for (const [status, body, init] of cases) {
    const response = await ibid.send("projects/search", body, init);
    assertEquals([response.status, typeof (await response.json()).error], [status, "string"]);
  }
  // `fetch` will not send another Host.
  const { port } = new URL(ibid.url);
  const socket = await Deno.connect({ hostname: "127.0.0.1", port: Number(port) });
  await socket.write(
    new TextEncoder().encode(`GET / HTTP/1.0\r\nHost: other.test:${port}\r\n\r\n`),
  );
  assertMatch(await new Response(socket.readable).text(), /^HTTP\S+ 403[^]*"error"/);
});

Deno.test("with no model it searches, reads and answers, and notices changed files", async () => {
  using repo = new Repo(FILES);
  await using ibid = await serve(repo);
  const paths = async (body) =>
    (await ibid.json("projects/search", body)).results.map(({ path }) => path);
  assertEquals(await paths({ query: "retry", project_path: "sub" }), ["b.ts"]);
  assertEquals((await ibid.json("projects/index", {})).files, 2);
  for (let round = 0; round < 10; round++) {
    repo.write({ "sub/b.ts": `zebra${round}x`, [`new${round}/c.ts`]: `zebra${round}x` });
    assertEquals((await paths({ query: `zebra${round}x`, top_k: 2 })).sort(), [
      `new${round}/c.ts`,
      "sub/b.ts",
    ]);
  }
  const { mode, conversation_id } = await ibid.json("chat", { message: "retry" });
  assertEquals([mode, (await ibid.json(`sessions/${conversation_id}`)).turns[0].question], [
    "evidence",
    "retry",
  ]);
  assertEquals((await ibid.json("projects/read", { path: "retry.ts" })).results[0].end_line, 1);
  assertStringIncludes(
    (await ibid.json("projects/read", { path: "../other/a.ts" })).error,
    "outside",
  );
});

Deno.test("a stream has the loop's events, and the server never edits", async () => {
  using repo = new Repo(FILES);
  const write = ["write_file", { path: "new.ts", content: "x" }];
  await using model = new ModelServer([call(write), "retry.ts:1", refusal(400, "broken")]);
  await using ibid = await serve(repo, ["--base-url", model.url, "--yes"], { allow: ALL });
  const events = await eventsOf(await ibid.send("chat/stream", { message: "retry" }));
  assertEquals([...new Set(events.map(([name]) => name))], [
    "thinking",
    "tool_start",
    "tool_end",
    "answer_delta",
    "done",
  ]);
  assertEquals([events.at(-1)[1].references[0].status, repo.has("new.ts")], ["verified", false]);
  const [name, { error }] = (await eventsOf(await ibid.send("chat/stream", { message: "x" }))).at(
    -1,
  );
  assertEquals([name, error.includes("broken")], ["error", true]);
});

Deno.test("a request's URL and key last for it alone, and never meet the server's", async () => {
  using repo = new Repo(FILES);
  await using own = new ModelServer(["own"]);
  await using named = new ModelServer(["named"]);
  const env = { OPENAI_API_KEY: "dummy-own-key", OPENAI_BASE_URL: own.url };
  await using ibid = await serve(repo, ["--provider", "openai"], { allow: ALL, env });
  const base_url = named.url;
  await ibid.json("chat", { message: "x", base_url, provider: "openai" });
  await ibid.json("providers/models", { base_url });
  const { conversation_id } = await ibid.json("chat", {
    message: "x",
    base_url,
    model: "m",
    api_key: "dummy-their-key",
  });
  assertEquals((await ibid.json("chat", { message: "x", conversation_id })).answer, "own");
  const keys = ({ heard }) => heard.map(({ headers }) => headers.get("authorization"));
  assertEquals(keys(named), [null, null, "Bearer dummy-their-key", "Bearer dummy-their-key"]);
  assertEquals(keys(own), ["Bearer dummy-own-key"]);
  assert(!/dummy|127\.0/.test(repo.read(`.ibid/sessions/${conversation_id}.jsonl`)));
});

Deno.test("conversations do not mix, and one answers one question at a time", async () => {
  using repo = new Repo();
  const echo = (body) =>
    body.messages.at(-1).content === "wait"
      ? hang()
      : body.messages.slice(1).map((m) => m.content).join();
  await using model = new ModelServer([echo]);
  await using ibid = await serve(repo, ["--base-url", model.url]);
  const answers = await Promise.all([..."abcde"].map(async (message) => {
    const { conversation_id } = await ibid.json("chat", { message });
    return (await ibid.json("chat", { message, conversation_id })).answer;
  }));
  assertEquals(answers, [..."abcde"].map((letter) => `${letter},${letter},${letter}`));
  const { sessions: [{ id: conversation_id }] } = await ibid.json("sessions");
  const waiting = await ibid.send("chat/stream", { message: "wait", conversation_id });
  assertStringIncludes(
    (await ibid.json("chat", { message: "x", conversation_id })).error,
    "still answering",
  );
  assertStringIncludes(
    (await ibid.json("chat", { message: "x", conversation_id: "../x" })).error,
    "no such",
  );
  await waiting.body.cancel();
});

Deno.test("a client that goes away cancels its model call", async () => {
  using repo = new Repo(FILES);
  let cancelled = 0;
  await using model = new ModelServer([() => hang(() => cancelled++)]);
  await using ibid = await serve(repo, ["--base-url", model.url]);
  for (const [done, path] of ["chat/stream", "chat"].entries()) {
    const client = new AbortController();
    const asked = ibid.send(path, { message: "x" }, { signal: client.signal }).then((reply) =>
      reply.text()
    );
    await until(() => model.requests.length > done);
    client.abort();
    await Promise.all([asked.catch(() => {}), until(() => cancelled > done)]);
  }
  assertEquals([cancelled, model.requests.length], [2, 2]);
});

Deno.test("a project inside the folder shows nothing that the folder hides", async () => {
  const hidden = {
    "sub/vars.txt": "hunter2",
    "sub/gen.ts": "hunter2",
    ".config/ibid/config.yaml": "hunter2",
  };
  using repo = new Repo({ ...hidden, ".ibid/config.yaml": "ignore: [sub/gen.ts]" });
  Deno.symlinkSync("sub/vars.txt", repo.at(".env"));
  await using ibid = await serve(repo);
  for (const [project_path, path] of [["sub", "vars.txt"], [".config", "ibid/config.yaml"]]) {
    assertMatch((await ibid.json("projects/read", { project_path, path })).error, /secret/);
    assertEquals(
      (await ibid.json("projects/search", { project_path, query: "hunter2" })).results,
      [],
    );
  }
});

Deno.test("a server that a request names gets none of the headers setting", async () => {
  await using own = new ModelServer(["Own."]);
  await using other = new ModelServer(["Other."]);
  using repo = new Repo({
    "../home/.config/ibid/config.yaml": JSON.stringify({
      base_url: own.url,
      headers: { "x-team": "team-token" },
      providers: { row: { base_url: other.url } },
    }),
  });
  await using api = await serve(repo);
  for (const fields of [{}, { base_url: other.url }, { provider: "row" }]) {
    await api.json("chat", { message: "x", model: "m", ...fields });
  }
  const tokensAt = (server) => server.heard.map(({ headers }) => headers.get("x-team"));
  assertEquals(tokensAt(own), ["team-token", "team-token"]); // The list of models, and the chat.
  assertEquals(tokensAt(other), [null, null, null, null]);
});
