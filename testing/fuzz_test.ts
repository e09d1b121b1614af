import { assert, assertEquals } from "@std/assert";
import { claimsIn } from "../extras/claims/claims.ts";
import { findCitations } from "../extras/claims/spellings.ts";
import { chatCompletions } from "../model/chat_completions.ts";
import { VisibleText, withoutReasoning } from "../model/reply.ts";
import { findTextCalls, withCodeBlanked } from "../model/text_protocol.ts";
import { IgnoreRules } from "../workspace/ignore.ts";
import { Random } from "./fixtures.ts";
import {
  COMMON,
  FRAMINGS,
  fuzz,
  inPieces,
  PATHS,
  readDamagedStreams,
  ROUNDS,
  shownOf,
} from "./fuzz.ts";
import { delta, ModelServer } from "./model_server.ts";

const REPLY = 'tool: grep(|\ntool: x(|{"name":|"grep"|"arguments":|{"toString":1}|<tool_call>|' +
  "</tool_call>|<function=grep>|<parameter=a>|</parameter>|<arg_key>a</arg_key>|<arg_value>|" +
  '[TOOL_CALLS]|[ARGS]|<｜|<｜DSML｜invoke name="grep">|<｜DSML｜parameter name="a">|' +
  "<think>|</think>|```|\n```json\n|\n~~~\n|sk-dummy-123";
const ANSWER = `${PATHS.join("|")}|:3|:4-9|#L2|lines |line 5| to | of |L400|【F:|†|】|第|行|\n- |` +
  "\n```\n|. |`name`|30 seconds|two |1,000|99999999999999999999|](|https://";
const IGNORE = "**|/**/|!|\n!|?|[a-z]|[!|[[:alpha:]]|[:|src|*.py|\\ |^|$|+";

fuzz("a reply with no call stays whole, and a call has a name", REPLY, (text, random) => {
  const { prose, calls } = findTextCalls(text, ["grep"], random.pick(["text", "auto", "native"]));
  assert(calls.length > 0 ? text.includes(prose) : prose === text);
  for (const call of calls) assert(call.name && typeof call.arguments === "string");
  assertEquals(withCodeBlanked(text).length, text.length);
  assert(withoutReasoning(text).length <= text.length);
});

fuzz("visible text is the same however it is split, and has no key", REPLY, (text, random) => {
  const [whole, split] = [[text], inPieces(text, random)].map((pieces) => {
    const visible = new VisibleText("sk-dummy-123");
    return pieces.map((piece) => visible.push(piece)).join("");
  });
  assertEquals(split, whole);
  assert(!whole.includes("sk-dummy-123"));
});

fuzz("citations and claims lie within the answer, in order", ANSWER, (text) => {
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

fuzz("ignore rules ignore line endings, and the last rule wins", IGNORE, (text, random) => {
  const path = `/r/${random.pick(PATHS)}`;
  const isFolder = random.below(2) === 0;
  const verdict = (rules) => new IgnoreRules(rules, "/r").verdict(path, isFolder);
  assertEquals(verdict(text.replaceAll("\n", "\r\n")), verdict(text));
  assertEquals(verdict(`${text}\n!*`), false);
});

Deno.test("a call's opening with a long run of blank lines is text", () => {
  const prose = `<tool_call>${"\n".repeat(500_000)}`;
  assertEquals(findTextCalls(prose, ["grep"]).calls, []);
});

Deno.test("fuzz: a stream gives the same text in any framing", async () => {
  const random = new Random(14);
  await using server = new ModelServer([]);
  for (let round = 0; round < ROUNDS / 10; round++) {
    const texts = ["a", ...random.many(0, 5, () => random.pick(COMMON)), "z"];
    const values = [...texts.map((content) => delta({ content })), delta({}, "stop")];
    const body = values.map(random.pick(FRAMINGS)).join("");
    assertEquals(await shownOf(server, body, random, chatCompletions), texts.join(""), body);
  }
});

Deno.test("fuzz: a damaged stream gives a reply or a server's error", async () => {
  await readDamagedStreams(chatCompletions);
});
