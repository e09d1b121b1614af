/** Seeded random input for the parsers. FUZZ_ROUNDS sets how many inputs each one gets. */
import { assert } from "@std/assert";
import { connect } from "../agent.ts";
import { ReplyReader } from "../src/model/reply.ts";
import { ServerError } from "../src/model/server_error.ts";
import { Random } from "./fixtures.ts";
import { delta, ModelServer } from "./model_server.ts";

export const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 500);
export const PATHS = [
  "a.py",
  "src/a.py",
  "src/b.ts",
  "app/[id]/c.tsx",
  "src/lib.rs",
  "p/A.java",
  "m.go",
];
export const COMMON = [
  ..." \n\t.,:;/\\\"'`()[]{}<>*-_#aZ07é字😀",
  "\n\n",
  "constructor",
  "__proto__",
];

/** Tests `check` on texts made of the common pieces and of `pieces`, which `|` separates. */
export function fuzz(name, pieces, check) {
  Deno.test(`fuzz: ${name}`, () => {
    const random = new Random(14);
    const piece = () => random.pick(random.below(3) ? pieces.split("|") : COMMON);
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

export function inPieces(whole, random) {
  const pieces = [];
  for (let at = 0; at < whole.length;) pieces.push(whole.slice(at, at += 1 + random.below(40)));
  return pieces;
}

export const FRAMINGS = [
  (value) => `data: ${JSON.stringify(value)}\n\n`,
  (value) => `: ping\r\nevent: message\r\ndata:${JSON.stringify(value)}\r\n\r\n`,
  (value) => `${JSON.stringify(value, null, 1).replace(/^/gm, "data: ")}\n\n`,
  (value) => `data: ${JSON.stringify(value)}\n`,
  (value) => `${JSON.stringify(value)}\n`,
];
const FIELDS = ("choices delta message content tool_calls function name arguments id index usage " +
  "finish_reason reasoning reasoning_details done error toString").split(" ");

/** Reads `body` as one reply, with no retry, and returns the text that was shown. */
export async function shownOf(server, body, random, dialect, provider) {
  const pieces = inPieces(new TextEncoder().encode(body), random);
  server.script[0] = () => new Response(ReadableStream.from(pieces));
  const { endpoint } = connect({ base_url: server.url, provider, model: "m" });
  const reading = new ReplyReader().read(endpoint, dialect, {}, []);
  const events = await Array.fromAsync(reading);
  return events.map((event) => event.text ?? "").join("");
}

/** Asserts that each damaged stream gives a reply or a server's error. */
export async function readDamagedStreams(dialect, provider) {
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
    await shownOf(server, body, random, dialect, provider).catch((error) => {
      assert(error instanceof ServerError, `${error.stack}\n${body}`);
    });
  }
}
