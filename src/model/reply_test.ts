import { assertEquals, assertMatch, assertRejects } from "@std/assert";
import { delay } from "@std/async/delay";
import { connect } from "../../agent.ts";
import { call, delta, ModelServer } from "../../testing/model_server.ts";
import { endless, FILES, turnWith, warningsOf } from "../../testing/turns.ts";

const FENCED = '```\ntool: read_file({"path":"x.ts"})\n```';
const READ_BIG = call(["read_file", { path: "big.txt" }]);

Deno.test("a web page is refused at its first line", async () => {
  const page = () => endless("<!doctype html>\n", "<p>text</p>\n");
  await assertRejects(() => turnWith([page]), Error, "no model server: <!doctype html>");
});

Deno.test("a server that only keeps the connection open times out", async () => {
  await Promise.all([": ping\n\n", "\n"].map((ping) => {
    const turn = () => turnWith([() => endless(ping, ping, 10)], { timeout_seconds: 0.2 });
    return assertRejects(turn, Error, "was silent");
  }));
});

Deno.test("pings are not silence, since a model that thinks may send nothing else", async () => {
  async function* thinking() {
    for (let pings = 0; pings < 30; pings++) {
      yield "event: ping\ndata: alive\n\n";
      await delay(50);
    }
    yield `data: ${JSON.stringify(delta({ content: "ok" }, "stop"))}\n\n`;
  }
  const body = ReadableStream.from(thinking()).pipeThrough(new TextEncoderStream());
  const { answer } = await turnWith([new Response(body)], { model: "m", timeout_seconds: 1 });
  assertEquals(answer, "ok");
});

Deno.test("a reply that has no end is given up", async () => {
  const megabyte = "x".repeat(1e6);
  const flood = new Response(new Blob(Array(65).fill(megabyte)));
  await assertRejects(() => turnWith([flood]), Error, "no end after 64 MB");
});

Deno.test("text that comes as a list of parts is kept", async () => {
  const content = [{ type: "thinking", thinking: [] }, { type: "text", text: "ok" }];
  assertEquals((await turnWith([[delta({ content }, "stop")]])).answer, "ok");
});

Deno.test("with native tools, a call that an answer quotes is text", async () => {
  for (const protocol of ["native", "auto"]) {
    for (const answer of [`Write:\n${FENCED}`, `${FENCED.replaceAll("`", "~")}\nLike so.`]) {
      assertEquals((await turnWith([answer, "ran"], { protocol })).answer, answer);
    }
  }
});

Deno.test("a reply that is only a fenced call is run, except under the native protocol", async () => {
  for (const [protocol, answer] of [["text", "ran"], ["auto", "ran"], ["native", FENCED]]) {
    assertEquals((await turnWith([FENCED, "ran"], { protocol })).answer, answer, protocol);
  }
});

Deno.test("results that are cut to fit the window give one warning", async () => {
  const { warnings } = await turnWith([READ_BIG, READ_BIG, "ok"], { context_tokens: 4096 });
  assertEquals(warnings.filter((warning) => /cut to fit/.test(warning)).length, 1);
});

Deno.test("dropped turns give a warning, and shrunk old results do not", async () => {
  await using server = new ModelServer(["ok"]);
  const model = connect({ base_url: server.url, context_tokens: 4096 });
  const after = (role) => [
    { role, content: FILES["big.txt"] },
    { role: "assistant", content: "Yes." },
    { role: "user", content: "And now?", pinned: true },
  ];
  assertMatch(await warningsOf(model, after("user")), /^Earlier turns were cut or left out/);
  assertEquals(await warningsOf(model, after("material")), "");
});
