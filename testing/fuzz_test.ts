import { assert, assertEquals } from "@std/assert";
import { findTextCalls } from "../agent.ts";
import { chatCompletions } from "../src/model/dialects/chat_completions.ts";
import { withCodeBlanked } from "../src/model/reasoning.ts";
import { IgnoreRules } from "../src/workspace/ignore.ts";
import { Random } from "./fixtures.ts";
import { COMMON, FRAMINGS, fuzz, PATHS, readDamagedStreams, ROUNDS, shownOf } from "./fuzz.ts";
import { delta, ModelServer } from "./model_server.ts";

const REPLY = 'tool: grep(|\ntool: x(|{"name":|{"toString":1}|```|\n```json\n|\n~~~\n|sk-dummy-123';
const IGNORE = "**|/**/|!|\n!|?|[a-z]|[!|[[:alpha:]]|[:|src|*.py|\\ |^|$|+";

fuzz("a reply with no call stays whole, and a call has a name", REPLY, (text, random) => {
  const { prose, calls } = findTextCalls(text, ["grep"], random.pick(["text", "auto", "native"]));
  assert(calls.length > 0 ? text.includes(prose) : prose === text);
  for (const call of calls) assert(call.name && typeof call.arguments === "string");
  assertEquals(withCodeBlanked(text).length, text.length);
});

fuzz("ignore rules ignore line endings, and the last rule wins", IGNORE, (text, random) => {
  const path = `/r/${random.pick(PATHS)}`;
  const isFolder = random.below(2) === 0;
  const verdict = (rules) => new IgnoreRules(rules, "/r").verdict(path, isFolder);
  assertEquals(verdict(text.replaceAll("\n", "\r\n")), verdict(text));
  assertEquals(verdict(`${text}\n!*`), false);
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
