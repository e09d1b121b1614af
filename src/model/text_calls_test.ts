import { assert, assertEquals } from "@std/assert";
import { findTextCalls } from "../../agent.ts";
import { Random } from "../../testing/fixtures.ts";
import { fuzz, inPieces } from "../../testing/fuzz.ts";
import { LiveText } from "./live_text.ts";
import { withoutReasoning } from "./reasoning.ts";

const callsIn = (text, protocol = "text") => findTextCalls(text, ["grep"], protocol);

function shownOf(pieces, key) {
  const markup = new LiveText({ content: "", providerData: {} }, { key });
  return pieces.map((piece) => markup.show(piece)).join("");
}

const object = (name, args) => JSON.stringify({ name, arguments: args });
const each = (args, write) =>
  Object.entries(args).map(([key, value]) => write(key, value)).join("\n");
const parameters = (args) => each(args, (k, v) => `<parameter=${k}>\n${v}\n</parameter>`);

const WRITERS = [
  (name, args) => `tool: ${name}(${JSON.stringify(args, null, 1)})`,
  (name, args) => `<tool_call>\n${object(name, args)}\n</tool_call>`,
  (name, args) => object(name, args),
  (name, parameters) => JSON.stringify({ type: "function", parameters, name }),
  (name, args) => `\`\`\`json\n${object(name, args)}\n\`\`\``,
  (name, args) => `<tool_call><function=${name}>${parameters(args)}</function></tool_call>`,
  (name, args) => `<function=${name}>${parameters(args)}</function>`,
  (name, args) =>
    `<tool_call>${name}${
      each(args, (k, v) => `<arg_key>${k}</arg_key><arg_value>${v}</arg_value>`)
    }</tool_call>`,
  (name, args) => `[TOOL_CALLS]${name}[ARGS]${JSON.stringify(args)}`,
  (name, args) => `[TOOL_REQUEST]${object(name, args)}[END_TOOL_REQUEST]`,
  (name, args) =>
    `<｜DSML｜invoke name="${name}">${
      each(args, (k, v) => `<｜DSML｜parameter name="${k}" string="true">${v}</｜DSML｜parameter>`)
    }`,
];

Deno.test("property: calls in any form are read back, and never streamed to the user", () => {
  const random = new Random(4);
  const value = () => random.many(1, 5, () => random.pick([...'a {}"\\)é', "\n  "])).join("");
  for (let round = 0; round < 600; round++) {
    const form = random.pick(WRITERS);
    const wanted = random.many(1, 3, () => ({ pattern: value(), glob: value() }));
    const prose = random.pick(["", "Let me look."]);
    const reply = [prose, ...wanted.map((args) => form("grep", args))].join("\n").trim();
    const found = callsIn(reply);
    assertEquals(found.calls.map((call) => JSON.parse(call.arguments)), wanted, reply);
    assertEquals(found.prose, prose, reply);
    const pieces = reply.match(new RegExp(`.{1,${1 + random.below(9)}}`, "gs"));
    assertEquals(shownOf(pieces).trim(), prose, reply);
  }
});

Deno.test("code and talk that look like calls stay in the answer", () => {
  const answers = [
    'It is {"name": "grep", "version": "1"}.',
    '```json\n{"name":"other","arguments":{}}\n```',
    "```yaml\ntool: hammer(2)\n```",
    "It uses:\nTool: esbuild (version 0.20)",
    "Some write <function=NAME> there.",
    "The option is:\n    tool: hammer(2)",
    'Models write `<tool_call>{"name":"grep"}` here.',
  ];
  for (const prose of answers) assertEquals(callsIn(prose), { prose, calls: [] });
});

Deno.test("reasoning is removed, and tags that are talked about are not", () => {
  const hidden = [
    "<think>a `b</think>\nok",
    "a\n</think>\n\nok",
    "a</think>ok",
    '"a"</think>\nok',
    "```a\n</think> ok",
    "ok\n<think>a",
  ];
  for (const reply of hidden) assertEquals(withoutReasoning(reply), "ok");
  const kept = [
    "It strips <think> and </think>.",
    "```\nx = '</think>'\n<think>\n```",
    "The </think> (closing) tag ends it.",
    'tool: grep({"pattern":"end|</think>"})',
  ];
  for (const reply of kept) assert(withoutReasoning(reply) === reply, reply);
});

const REPLY = 'tool: grep(|\ntool: x(|{"name":|"grep"|"arguments":|{"toString":1}|<tool_call>|' +
  "</tool_call>|<function=grep>|<parameter=a>|</parameter>|<arg_key>a</arg_key>|<arg_value>|" +
  '[TOOL_CALLS]|[ARGS]|<｜|<｜DSML｜invoke name="grep">|<｜DSML｜parameter name="a">|' +
  "<think>|</think>|```|\n```json\n|\n~~~\n|sk-dummy-123";

fuzz("a reply with no call stays whole, and a call has a name", REPLY, (text, random) => {
  const { prose, calls } = callsIn(text, random.pick(["text", "auto", "native"]));
  assert(calls.length > 0 ? text.includes(prose) : prose === text);
  for (const call of calls) assert(call.name && typeof call.arguments === "string");
  assert(withoutReasoning(text).length <= text.length);
});

fuzz("visible text is the same however it is split, and has no key", REPLY, (text, random) => {
  const whole = shownOf([text], "sk-dummy-123");
  assertEquals(shownOf(inPieces(text, random), "sk-dummy-123"), whole);
  assert(!whole.includes("sk-dummy-123"));
});

Deno.test("a call's opening with a long run of blank lines is text", () => {
  const prose = `<tool_call>${"\n".repeat(500_000)}`;
  assertEquals(callsIn(prose).calls, []);
});
