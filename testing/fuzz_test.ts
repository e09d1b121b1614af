/** Seeded random input for the parsers. FUZZ_ROUNDS sets how many inputs each one gets. */
import { assert, assertEquals } from "@std/assert";
import { connect } from "../agent.ts";
import { claimsIn } from "../agent/claims.ts";
import { findCitations } from "../agent/find_citations.ts";
import { frameResolver, framesIn } from "../extras/logs/frames.ts";
import { groupOf, isError, levelOf } from "../extras/logs/lines.ts";
import { ImportResolver, importsIn } from "../extras/structure/imports.ts";
import { dialect } from "../extras/ollama/dialect.ts";
import { chatCompletions } from "../model/chat_completions.ts";
import { ServerError } from "../model/http.ts";
import { streamReply, VisibleText, withoutReasoning } from "../model/reply.ts";
import { findTextCalls } from "../model/text_protocol.ts";
import { IgnoreRules } from "../workspace/ignore.ts";
import { Random } from "./fixtures.ts";
import { delta, ModelServer } from "./model_server.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 500);
const PATHS = ["a.py", "src/a.py", "src/b.ts", "app/[id]/c.tsx", "src/lib.rs", "p/A.java", "m.go"];
const COMMON = [..." \n\t.,:;/\\\"'`()[]{}<>*-_#aZ07é字😀", "\n\n", "constructor", "__proto__"];

/** The pieces that each kind of input is made of, besides the common ones. */
const PIECES = Object.fromEntries(
  Object.entries({
    reply: 'tool: grep(|\ntool: x(|{"name":|"grep"|"arguments":|{"toString":1}|<tool_call>|' +
      "</tool_call>|<function=grep>|<parameter=a>|</parameter>|<arg_key>a</arg_key>|<arg_value>|" +
      '[TOOL_CALLS]|[ARGS]|<｜|<｜DSML｜invoke name="grep">|<｜DSML｜parameter name="a">|' +
      "<think>|</think>|```|\n```json\n|\n~~~\n|sk-dummy-123",
    answer: `${PATHS.join("|")}|:3|:4-9|#L2|lines |line 5| to | of |L400|【F:|†|】|第|行|\n- |` +
      "\n```\n|. |`name`|30 seconds|two |1,000|99999999999999999999|](|https://",
    ignore: "**|/**/|!|\n!|?|[a-z]|[!|[[:alpha:]]|[:|src|*.py|\\ |^|$|+",
    log: `${PATHS.join("|")}|File "|", line 3|at |p.A.run(A.java:3)|:12|ERROR|level=|"level":|` +
      "50|TypeError: |2026-01-01|status 500|Mar|node_modules/|/go/|site-packages/|C:\\",
    code: "\nfrom |\nimport |\nuse |\npub use | import |::|::{|};|crate|super|src|lib|../|b|" +
      "require(|\nmod a;|\npackage p|p.A",
  }).map(([kind, pieces]) => [kind, pieces.split("|")]),
);

function fuzz(name, kind, check) {
  Deno.test(`fuzz: ${name}`, () => {
    const random = new Random(14);
    const piece = () => random.pick(random.below(3) ? PIECES[kind] : COMMON);
    for (let round = 0; round < ROUNDS; round++) {
      const text = random.many(0, 25, piece).join("");
      try {
        check(text, random);
      } catch (cause) {
        throw new Error(`Round ${round} failed on ${JSON.stringify(text)}`, { cause });
      }
    }
  });
}

function inPieces(whole, random) {
  const pieces = [];
  for (let at = 0; at < whole.length;) pieces.push(whole.slice(at, at += 1 + random.below(40)));
  return pieces;
}

fuzz("a reply with no call stays whole, and a call has a name", "reply", (text, random) => {
  const { prose, calls } = findTextCalls(text, ["grep"], random.pick(["text", "auto", "native"]));
  assert(calls.length > 0 ? text.includes(prose) : prose === text);
  for (const call of calls) assert(call.name && typeof call.arguments === "string");
  assertEquals(withCodeBlanked(text).length, text.length);
  assert(withoutReasoning(text).length <= text.length);
});

fuzz("visible text is the same however it is split, and has no key", "reply", (text, random) => {
  const [whole, split] = [[text], inPieces(text, random)].map((pieces) => {
    const visible = new VisibleText("sk-dummy-123");
    return pieces.map((piece) => visible.push(piece)).join("");
  });
  assertEquals(split, whole);
  assert(!whole.includes("sk-dummy-123"));
});

fuzz("citations and claims lie within the answer, in order", "answer", (text) => {
  const citations = findCitations(text, PATHS);
  for (const found of [citations, claimsIn(text, citations)]) {
    let last = 0;
    for (const { span: [start, end] } of found) {
      assert(last <= start && start <= end && end <= text.length, `${start}-${end}`);
      last = start;
    }
  }
  for (const cited of citations) assert(cited.start_line >= 0 && cited.end_line >= 0);
});

fuzz("ignore rules ignore line endings, and the last rule wins", "ignore", (text, random) => {
  const path = `/r/${random.pick(PATHS)}`;
  const isFolder = random.below(2) === 0;
  const verdict = (rules) => new IgnoreRules(rules, "/r").verdict(path, isFolder);
  assertEquals(verdict(text.replaceAll("\n", "\r\n")), verdict(text));
  assertEquals(verdict(`${text}\n!*`), false);
});

fuzz("a log line has a known level, and frames in known files", "log", (text) => {
  const resolve = frameResolver(PATHS);
  for (const line of text.split("\n")) {
    const level = levelOf(line);
    assert(level === undefined || /^[a-z]+$/.test(level));
    assertEquals(typeof isError(line, level), "boolean");
    assert(groupOf(line).length <= line.length);
    for (const frame of framesIn(line)) {
      assert(frame.line >= 0 && [undefined, ...PATHS].includes(resolve(frame.path)));
    }
  }
});

fuzz("imports ignore line endings, and resolve to other known files", "code", (text, random) => {
  const resolver = new ImportResolver(new Map());
  for (const path of PATHS) resolver.add(path, text, ["A"]);
  const from = random.pick(PATHS);
  const imports = importsIn(from, text);
  assertEquals(importsIn(from, text.replaceAll("\n", "\r\n")), imports);
  for (const path of resolver.resolve(from, imports)) assert(path !== from && PATHS.includes(path));
});

Deno.test("a very long import line is passed over, and the next one is read", () => {
  const long = `from ${"a".repeat(100_000)} import ${"b,".repeat(50_000)}`;
  assertEquals(importsIn("a.py", `${long}\nimport os\n`), ["os"]);
});

Deno.test("a call's opening with a long run of blank lines is text", () => {
  const prose = `<tool_call>${"\n".repeat(500_000)}`;
  assertEquals(findTextCalls(prose, ["grep"]).calls, []);
});

const FRAMINGS = [
  (value) => `data: ${JSON.stringify(value)}\n\n`,
  (value) => `: ping\r\nevent: message\r\ndata:${JSON.stringify(value)}\r\n\r\n`,
  (value) => `${JSON.stringify(value, null, 1).replace(/^/gm, "data: ")}\n\n`,
  (value) => `data: ${JSON.stringify(value)}\n`,
  (value) => `${JSON.stringify(value)}\n`,
];
const FIELDS = ("choices delta message content tool_calls function name arguments id index usage " +
  "finish_reason reasoning reasoning_details done error toString").split(" ");

/** Reads `body` as one reply, with no retry, and returns the text that was shown. */
async function shownOf(server, body, random, provider) {
  const pieces = inPieces(new TextEncoder().encode(body), random);
  server.script[0] = () => new Response(ReadableStream.from(pieces));
  const model = connect({ base_url: server.url, provider, model: "m" });
  const connection = { endpoint: model.endpoint, dialect: provider ? dialect : chatCompletions };
  const events = await Array.fromAsync(streamReply(connection, {}, [], { tools: [] }, "auto"));
  return events.map((event) => event.text ?? "").join("");
}

Deno.test("fuzz: a stream gives the same text in any framing", async () => {
  const random = new Random(14);
  await using server = new ModelServer([]);
  for (let round = 0; round < ROUNDS / 10; round++) {
    const texts = ["a", ...random.many(0, 5, () => random.pick(COMMON)), "z"];
    const values = [...texts.map((content) => delta({ content })), delta({}, "stop")];
    const body = values.map(random.pick(FRAMINGS)).join("");
    assertEquals(await shownOf(server, body, random), texts.join(""), body);
  }
});

Deno.test("fuzz: a damaged stream gives a reply or a server's error", async () => {
  const random = new Random(14);
  const junk = (depth) =>
    random.pick([
      () => random.pick([null, 0, 7, true, "", "stop", "{"]),
      () => random.many(0, depth, () => junk(depth - 1)),
      () => fields(depth),
    ])();
  const fields = (depth) =>
    Object.fromEntries(random.many(0, depth, () => [random.pick(FIELDS), junk(depth - 1)]));
  const value = () =>
    random.pick([junk(3), delta(fields(3)), delta({ tool_calls: [fields(3)] }), {
      message: fields(3),
    }]);
  await using server = new ModelServer([]);
  for (let round = 0; round < ROUNDS / 5; round++) {
    const values = [...random.many(1, 3, value), { ...delta({}, "stop"), done: true }];
    const whole = values.map(random.pick(FRAMINGS)).join("");
    const body = random.below(3) ? whole : whole.replace(random.pick(COMMON), random.pick(COMMON));
    await shownOf(server, body, random, random.pick([null, "ollama"])).catch((error) => {
      assert(error instanceof ServerError, `${error.stack}\n${body}`);
    });
  }
});
