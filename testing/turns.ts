/** One turn against a scripted server, in a small repository. */
import { withWarnings } from "../src/system/warnings.ts";
import { numberedLines, Repo } from "./fixtures.ts";
import { ModelServer } from "./model_server.ts";
import { talk } from "./run.ts";

export const FILES = {
  "x.ts": "ex\n",
  "y.ts": "why\n",
  "big.txt": numberedLines(300, "x".repeat(50)),
};

export async function turnWith(script, settings) {
  using repo = new Repo(FILES);
  await using server = new ModelServer(script);
  return { ...await talk(repo, server, settings)(), server };
}

/** A server that `handler` answers for, with its base `url`. */
export function listen(handler) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  return Object.assign(server, { url: `http://127.0.0.1:${server.addr.port}/v1` });
}

/** A response that sends `first`, and then `repeated` for as long as it is read. */
export function endless(first, repeated, everyMs = 0) {
  const [start, rest] = [first, repeated].map((text) => new TextEncoder().encode(text));
  let timer;
  const response = new Response(
    new ReadableStream({
      start: (out) => out.enqueue(start),
      pull: (out) =>
        new Promise((resolve) => timer = setTimeout(() => resolve(out.enqueue(rest)), everyMs)),
      cancel: () => clearTimeout(timer),
    }),
  );
  return Object.assign(response, { clone: () => response });
}

/** The warnings of one reply to `messages`. */
export async function warningsOf(model, messages) {
  const request = { messages, tools: [], mayCall: false };
  return (await withWarnings(() => Array.fromAsync(model.reply(request)))).warnings.join("\n");
}
