/** A scripted chat server on loopback. It is as strict about histories as the real ones. */

// deno-lint-ignore no-explicit-any
export type Json = any;

/** A text to say, the pieces of a stream, a whole response, or a function that picks one. */
export type Step =
  | string
  | Json[]
  | Response
  | ((body: Json, request: Request) => Step | Promise<Step>);

export class ModelServer {
  /** The body of each POST, and the headers and path of each request. */
  readonly requests: Json[] = [];
  readonly heard: { path: string; headers: Headers }[] = [];
  readonly #stop = new AbortController();
  readonly #server: Deno.HttpServer<Deno.NetAddr>;

  /** Each request takes the next step. The last one repeats. */
  constructor(readonly script: Step[]) {
    const options = {
      hostname: "127.0.0.1",
      port: 0,
      signal: this.#stop.signal,
      onListen(): void {},
    };
    this.#server = Deno.serve(options, (request) => this.#answer(request));
  }

  get url(): string {
    return `http://127.0.0.1:${this.#server.addr.port}/v1`;
  }

  /** All the text in one request's messages. */
  text(request: number): string {
    return this.requests.at(request).messages.map((message: Json) => message.content).join("\n");
  }

  async #answer(request: Request): Promise<Response> {
    this.heard.push({ path: new URL(request.url).pathname, headers: new Headers(request.headers) });
    if (request.method === "GET") {
      return Response.json({ data: [{ id: "first" }, { id: "second" }] });
    }
    const body = await request.json();
    let step = this.script[Math.min(this.requests.push(body), this.script.length) - 1];
    if (hasUnpairedCall(body.messages ?? [])) return refusal(400, "a call lacks its result");
    while (typeof step === "function") step = await step(body, request);
    if (step instanceof Response) return step.clone();
    const pieces = typeof step === "string" ? say(step) : step;
    return stream([...pieces, { choices: [], usage: usageFor(body) }, "[DONE]"]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    await this.#server.finished;
  }
}

export function delta(fields: object, finish_reason: string | null = null): object {
  return { choices: [{ index: 0, delta: fields, finish_reason }] };
}

/** A text in pieces of three characters, so that every mark is split somewhere. */
export function say(text: string): object[] {
  const pieces = text.match(/.{1,3}/gsu) ?? [];
  return [...pieces.map((content) => delta({ content })), delta({}, "stop")];
}

/** Native calls, each a name and its arguments. */
export function call(...calls: [string, object | string][]): object[] {
  const tool_calls = calls.map(([name, args], index) => ({
    index,
    id: `call_${index}`,
    function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
  }));
  return [delta({ tool_calls }, "tool_calls")];
}

/** Exactly these events, with no ending added. */
export function stream(pieces: Json[]): Response {
  const events = pieces.map((piece) =>
    `data: ${typeof piece === "string" ? piece : JSON.stringify(piece)}\n\n`
  );
  return new Response(events.join(""), { headers: { "content-type": "text/event-stream" } });
}

export function refusal(status: number, message: string, headers = {}): Response {
  return Response.json({ error: { message } }, { status, headers });
}

/** A stream that stays open. `onCancel` is called when the client goes away. */
export function hang(onCancel?: () => void): Response {
  const start = (out: ReadableStreamDefaultController): void =>
    out.enqueue(new TextEncoder().encode(": wait\n\n"));
  const response = new Response(new ReadableStream({ start, cancel: onCancel }));
  return Object.assign(response, { clone: () => response });
}

function usageFor(body: Json): object {
  return { prompt_tokens: Math.ceil(JSON.stringify(body).length / 4), completion_tokens: 7 };
}

function hasUnpairedCall(messages: Json[]): boolean {
  const awaited: string[] = [];
  for (const message of messages) {
    if (message.role === "tool" ? awaited.shift() !== message.tool_call_id : awaited.length > 0) {
      return true;
    }
    awaited.push(...(message.tool_calls ?? []).map((call: Json) => call.id));
  }
  return awaited.length > 0;
}
