import { assert, assertEquals, assertMatch, assertObjectMatch } from "@std/assert";
import { connect } from "node:net";
import { numberedLines, Repo, until } from "../../testing/fixtures.ts";
import {
  call,
  delta,
  hang,
  ModelServer,
  refusal,
  say,
  stream,
} from "../../testing/model_server.ts";
import { ALL, ibid, serve } from "../../testing/run.ts";

Deno.test("a connection that is reset ends its model call, and frees its conversation", async () => {
  using repo = new Repo();
  let isCancelled = false;
  await using model = new ModelServer([() => hang(() => isCancelled = true), "later"]);
  await using api = await serve(repo, ["--base-url", model.url]);
  const { host, port, hash } = new URL(api.url);
  const body = '{"message":"x"}';
  const socket = connect(Number(port), "127.0.0.1");
  socket.write(
    `POST /api/chat/stream HTTP/1.1\r\nHost: ${host}\r\nContent-Type: application/json\r\n` +
      `Authorization: Bearer ${
        hash.split("=")[1]
      }\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
  );
  const head = await new Promise((resolve) => socket.once("data", resolve));
  const [, conversation_id] = `${head}`.match(/x-conversation-id: (\S+)/);
  await until(() => model.requests.length > 0);
  socket.resetAndDestroy();
  await until(() => isCancelled);
  assertEquals((await api.json("chat", { message: "y", conversation_id })).answer, "later");
});

Deno.test("a failed turn is saved with its work and no key, and is no success", async () => {
  const api_key = "dummy-secret-key";
  using repo = new Repo({ "a.txt": `${api_key}\n${numberedLines(200, "long ".repeat(9))}` });
  await using model = new ModelServer([
    call(["read_file", { path: "a.txt" }], ["propose_patch", { path: "b.txt", old: "", new: "x" }]),
    stream([...say(`So far ${api_key}`).slice(0, -1), {
      error: { code: 401, message: "no" },
    }]),
  ]);
  await using api = await serve(repo, ["--base-url", model.url], { allow: ALL });
  await api.json("chat", { message: "x", api_key });
  await using later = await serve(repo);
  const { sessions: [{ id }] } = await later.json("sessions");
  const { turns: [turn] } = await later.json(`sessions/${id}`);
  assertObjectMatch(turn, { is_complete: false, is_stopped: false, patches: [{ path: "b.txt" }] });
  assertEquals(turn.answer, undefined);
  assertMatch(turn.partial_answer, /^So far/);
  assertMatch(turn.error, /401/);
  assertMatch(turn.tool_calls[0].text, /1\| \[key\][^]*The rest was not saved/);
  assert(!repo.read(`.ibid/sessions/${id}.jsonl`).includes(api_key));
});

Deno.test("a shipped turn with damaged fields is read as one with no answer", async () => {
  const unfinished = { error: "x", partial_answer: "", patches: [null], tool_calls: 3 };
  const record = { version: 1, type: "turn", question: "q", unfinished, outputs: 7 };
  using repo = new Repo({ ".ibid/sessions/a.jsonl": `${JSON.stringify(record)}\n` });
  await using api = await serve(repo);
  assertEquals((await api.json("sessions/a")).turns, [
    {
      question: "q",
      error: "No answer was saved.",
      is_complete: false,
      tool_calls: [],
      warnings: [],
    },
  ]);
});

Deno.test("diff lists what a failed turn applied", async () => {
  using repo = new Repo();
  const create = call(["edit_file", { path: "a.txt", old: "", new: "text\n" }]);
  await using model = new ModelServer([create, refusal(400, "broken")]);
  await ibid(repo, ["edit", "x", "--yes", "--base-url", model.url], { allow: ALL });
  const { json } = await ibid(repo, ["diff", "--json"]);
  assertObjectMatch(json, { patches: [{ path: "a.txt" }] });
  assertEquals(json.warnings, []);
});

Deno.test("a sub-folder's new file can be named by its full path", async () => {
  using repo = new Repo({ "src/a.txt": "a\n" });
  const create = call(["propose_patch", { path: "src/b.txt", old: "", new: "b\n" }]);
  await using model = new ModelServer([create, "Done."]);
  await using api = await serve(repo, ["--base-url", model.url]);
  const { patch } = await api.json("chat", { message: "x", project_path: "src" });
  assertMatch(patch.diff, /^\+\+\+ b\/src\/b.txt$/m);
});

Deno.test("a warning is marked in the stream", async () => {
  using repo = new Repo();
  await using model = new ModelServer([[delta({ content: "It is" }, "length")]]);
  await using api = await serve(repo, ["--base-url", model.url]);
  const events = await (await api.send("chat/stream", { message: "x" })).text();
  assertMatch(events, /"type":"thinking","message":".*","is_warning":true/);
});

Deno.test("the server's headers never go to a URL that a request names", async () => {
  using repo = new Repo({ "../settings.yaml": "headers: { x-team: dummy-team }" });
  await using model = new ModelServer([]);
  await using api = await serve(repo, ["--base-url", model.url, "--config", "../settings.yaml"]);
  await api.json("providers/models", {});
  await api.json("providers/models", { base_url: model.url });
  assertEquals(model.heard.map(({ headers }) => headers.get("x-team")), ["dummy-team", null]);
});

Deno.test("conversations that were saved with the same timestamp are listed latest first", async () => {
  using repo = new Repo();
  await using api = await serve(repo, [], { allow: ALL });
  const ids = [];
  for (const message of ["a", "b", "c"]) {
    ids.push((await api.json("chat", { message })).conversation_id);
  }
  await api.json("chat", { message: "again", conversation_id: ids[1] });
  for (const id of ids) Deno.utimeSync(`${repo.root}/.ibid/sessions/${id}.jsonl`, 1000, 1000);
  const { sessions } = await api.json("sessions");
  assertEquals(sessions.map(({ title }) => title), ["b", "c", "a"]);
});

Deno.test("a conversation that needs a newer ibid says so, and only an unknown one is a 404", async () => {
  using repo = new Repo({ ".ibid/sessions/a.jsonl": '{"version":99}\n' });
  await using api = await serve(repo);
  assertMatch((await api.json("sessions/a")).error, /needs a newer ibid/);
  assertMatch((await api.json("chat", { message: "x", conversation_id: "a" })).error, /newer ibid/);
  const unknown = await api.send("sessions/b");
  await unknown.body.cancel();
  assertEquals(unknown.status, 404);
});
