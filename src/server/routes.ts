/** The API. Each route takes a project and the request's fields, and returns JSON or a stream. */
import { delay } from "@std/async/delay";
import { ServerSentEventStream } from "@std/http/server-sent-event-stream";
import { ModelClient } from "../../agent.ts";
import { readPage } from "../../tools.ts";
import type { Conversation, TurnEvent } from "../conversation/conversation.ts";
import { checkQuestion } from "../conversation/turn.ts";
import { listModels } from "../model/discovery.ts";
import { endpointOf, providerNamed } from "../model/endpoint.ts";
import { matchedWords } from "../rag/highlight.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { VERSION } from "../system/version.ts";
import { type Fields, HttpError } from "./guard.ts";
import type { Project } from "./project.ts";
import { excerptFieldsOf, patchOf, turnOf } from "./turns.ts";

const MAX_HITS = 100;

export interface Call {
  project: Project;
  fields: Fields;
  /** What stands for `ID` in the route. */
  id: string;
  /** Aborts when the client goes away. */
  signal: AbortSignal;
}

type StreamEvent = { type: string } & Record<string, unknown>;

export const ROUTES: Record<string, (call: Call) => object | Promise<object>> = {
  "GET /api/health"({ project: { index, warnings } }): object {
    const { root, settings } = index.workspace;
    const { provider = null, model = null } = endpointOf(settings) ?? {};
    const providers = Object.keys(settings.providers);
    return { status: "ok", version: VERSION, root, provider, model, providers, warnings };
  },
  "GET /api/sessions": ({ project }) => ({ sessions: project.sessions() }),
  "GET /api/sessions/ID"({ project, id }): object {
    const turns = project.find(id).turns.map((turn) => turnOf(turn, project.index.workspace));
    return { id, turns };
  },
  async "POST /api/chat"(call): Promise<object> {
    const { type: _, ...result } = (await Array.fromAsync(startTurn(call).events)).at(-1)!;
    return result;
  },
  "POST /api/chat/stream": (call) => streamOf(startTurn(call)),
  async "POST /api/chat/stop"({ project, fields }): Promise<object> {
    const conversation_id = fields.required("conversation_id");
    await project.stop(conversation_id);
    return { conversation_id };
  },
  async "POST /api/projects/index"({ project: { index }, signal }): Promise<object> {
    return { root: index.workspace.root, ...await index.build({ signal }) };
  },
  async "POST /api/projects/search"({ project, fields, signal }): Promise<object> {
    const limit = fields.number("top_k", MAX_HITS);
    const query = fields.required("query");
    const results = await project.index.search(query, { limit, signal });
    return { results, matched_words: matchedWords(results, query) };
  },
  async "POST /api/projects/read"({ project, fields, signal }): Promise<object> {
    const { workspace } = project.index;
    const named = fields.required("path");
    // A deleted file must not be offered as the nearest name to itself.
    if (!workspace.has(named)) workspace.list();
    const { path } = workspace.file(named);
    const range = { start_line: fields.number("start_line"), end_line: fields.number("end_line") };
    const request = { path, ...range, part: fields.text("part") };
    const { excerpts, notes } = await readPage(workspace, request, signal);
    const whole = request.part ? undefined : await workspace.documents.readLines(path, signal);
    return { results: excerpts, notes, total_lines: whole?.length };
  },
  async "POST /api/providers/models"({ project, fields, signal }): Promise<object> {
    const model = modelFor(fields, project);
    if (!model) throw new UsageError("Name a provider or a base URL.");
    return { models: (await listModels(model.endpoint, signal)).models.map(({ name }) => name) };
  },
};

/** Returns the model that a request names, or else the one in the settings. */
function modelFor(fields: Fields, { index }: Project): ModelClient | undefined {
  const own = index.workspace.settings;
  const names = ["provider", "model", "base_url", "api_key"];
  const [named, model, base_url, api_key] = names.map((name) => fields.text(name)?.trim());
  const provider = named && providerNamed(named, own);
  const isOwn = provider ? provider === endpointOf(own)?.provider : !base_url;
  const unset = { base_url: null, model: null, api_key: null, headers: null };
  const base = isOwn ? own : { ...own, ...unset, provider: provider ?? null };
  const endpoint = endpointOf({
    ...base,
    model: model ?? base.model,
    base_url: base_url ?? base.base_url,
  });
  if (!endpoint) return undefined;
  // A URL in the request gets only that request's key, never the key or the headers in the settings.
  const credentials = base_url ? { key: api_key, headers: {} } : { key: api_key ?? endpoint.key };
  return new ModelClient({ ...endpoint, ...credentials }, own);
}

interface StartedTurn {
  conversation: Conversation;
  events: AsyncIterable<StreamEvent>;
  stop: AbortController;
}

/** Starts a turn. A bad request throws at once, before the stream begins, so that it gets an HTTP status. */
function startTurn({ project, fields, signal: gone }: Call): StartedTurn {
  const { workspace } = project.index;
  const message = fields.required("message");
  checkQuestion(message, workspace.settings.input_limit);
  const model = modelFor(fields, project);
  const stop = new AbortController();
  const signal = AbortSignal.any([gone, stop.signal]);
  const conversation = project.claim(fields.text("conversation_id"), stop);
  async function* run(): AsyncGenerator<StreamEvent> {
    try {
      for await (const event of conversation.ask(message, { model, signal })) {
        const shown = forClients(event, message, project);
        if (shown) yield { ...shown, conversation_id: conversation.id };
      }
    } catch (error) {
      throw signal.aborted ? new HttpError(409, "Stopped.") : error;
    } finally {
      project.release(conversation);
    }
  }
  return { conversation, events: run(), stop };
}

function forClients(
  event: TurnEvent,
  question: string,
  { index }: Project,
): StreamEvent | undefined {
  if (event.type === "done") {
    const { result } = event;
    const patch = patchOf(result.patches, index.workspace);
    return { type: "done", ...result, ...excerptFieldsOf(result, question), patch };
  }
  if (event.type === "notice") {
    return { type: "thinking", message: event.message, is_warning: event.isWarning };
  }
  if (["thinking", "tool_start", "tool_end", "answer_delta"].includes(event.type)) {
    return { ...event };
  }
}

/** Streams a turn's events. The turn runs to its end even if nobody reads, so that its conversation is released. */
function streamOf({ conversation, events, stop }: StartedTurn): Response {
  const { readable, writable }: TransformStream<{ event: string; data: string }, Uint8Array> =
    new ServerSentEventStream();
  const writer = writable.getWriter();
  // When a connection is reset, the stream is cancelled, but the request's signal does not fire.
  writer.closed.catch(() => stop.abort());
  const send = (event: StreamEvent): void =>
    void writer.write({ event: event.type, data: JSON.stringify(event) }).catch(() => {});
  (async (): Promise<void> => {
    try {
      for await (const event of events) {
        send(event);
        if (event.type === "tool_start") await delay(0); // a tool may not yield until it is done
      }
    } catch (error) {
      send({ type: "error", error: messageOf(error) });
    }
    await writer.close().catch(() => {});
  })();
  const headers = { "content-type": "text/event-stream", "x-conversation-id": conversation.id };
  return new Response(readable, { headers });
}
