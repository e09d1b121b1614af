/** One run of the loop: what it is given, its state, and how it asks its model. */
import systemPrompt from "../../prompts/system.md" with { type: "text" };
import type { CodeIndex } from "../../rag.ts";
import type { Seen } from "../citations/seen.ts";
import type { Message, Model, ModelRequest, Reply, ToolCall } from "../model/messages.ts";
import { hasMask, Masking } from "../system/masking.ts";
import { fill } from "../system/text.ts";
import type { Access } from "../tools/access.ts";
import type { Guides } from "../tools/guides.ts";
import type { Tool, ToolContext } from "../tools/tool.ts";
import type { Events } from "./events.ts";

export interface AgentOptions {
  model: Model;
  index: CodeIndex;
  /** `READ_TOOLS` unless given. */
  tools?: readonly Tool[];
  /** How many requests may offer tools; the `max_steps` setting unless given. */
  maxSteps?: number;
  /** What the first request shows of the repository; the best search hits unless given. */
  material?: string;
  /** Added to the system prompt. */
  instructions?: string;
  /** The messages so far. The loop adds its own, so pass the same array to go on from there. */
  transcript?: Message[];
  /** @internal The lines that the model was shown so far. */
  seen?: Seen;
  /** @internal It knows which credentials the user has been told of. */
  masking?: Masking;
  /** @internal What the user has allowed the model to open. */
  access?: Access;
  /** @internal It adds a package's guide to the first result from that package. */
  guides?: Guides;
  /** Gives what the user has added since it was last called. That goes to the model at the next step. */
  steering?: () => string[];
  /** @internal Gives the lines of the files that such an addition names with `@`. */
  attach?: (added: string) => Promise<string>;
  /** @internal Is shown the calls of a reply before the first one runs, and the rest after each command. */
  beforeCalls?: (calls: ToolCall[], context: ToolContext) => Promise<void>;
  /** Is asked when the steps have run out. If it says yes, the model gets as many again. */
  mayGoOn?: (steps: number) => Promise<boolean>;
  signal?: AbortSignal;
}

/** The state of one question. */
export interface Run extends AgentOptions {
  question: string;
  tools: readonly Tool[];
  maxSteps: number;
  transcript: Message[];
  seen: Seen;
  steps: number;
  stepLimit: number;
  repeats: number;
  /** Why the model may call no more tools, once that is so. */
  stop?: "steps" | "repeats" | "empty reply";
  hasBeenSilent?: boolean;
  /** Each call so far with its result, to notice when one comes again. */
  outcomes: Set<string>;
}

/** One request. The server remembers nothing, so it holds the whole transcript. */
export function ask(
  run: Run,
  offer: Pick<ModelRequest, "mayCall" | "hidesTools">,
  prompt: string = systemPrompt,
): Events<Reply> {
  const { index, instructions, tools, transcript } = run;
  const parts = [index.workspace.settings.system_prompt ?? fill(prompt), instructions];
  const content = parts.filter(Boolean).join("\n\n");
  const messages: Message[] = [{ role: "system", content, pinned: true }, ...transcript];
  return askModel(run, { messages, tools, ...offer });
}

/** Every request goes through here. The model is a `ModelClient`, unless a program brought its own. */
export async function* askModel(
  { model, index, seen, signal, masking = new Masking(index.workspace.settings.mask_secrets) }:
    AgentOptions,
  request: ModelRequest,
): Events<Reply> {
  signal?.throwIfAborted();
  maskCredentials(request.messages, masking);
  yield { type: "thinking" };
  const started = await model.reply({ ...request, signal });
  const reply = Symbol.asyncIterator in started ? yield* started : started;
  seen?.record(reply.sent ?? request.messages);
  return reply;
}

/** What the user wrote goes as it is. The transcript itself is changed, so that it is what was sent. */
function maskCredentials(messages: Message[], masking: Masking): void {
  const outgoing = messages.filter(({ role }) => role !== "user" && role !== "system");
  const contents = masking.apply(outgoing.map(({ role, content: text, answers }) => {
    const source = answers ? `the output of ${answers.name}` : "the material for the question";
    return { text, source: role === "assistant" ? undefined : source };
  }));
  outgoing.forEach((message, at) => {
    // An image whose text has a credential shows it too.
    if (hasMask(contents[at])) message.images = undefined;
    message.content = contents[at];
  });
}
