/** What the loop is given, its defaults, and its state while it answers one question. */
import type { CodeIndex } from "../../rag.ts";
import { READ_TOOLS } from "../../tools.ts";
import { Seen } from "../citations/seen.ts";
import type { Message, Model, ToolCall } from "../model/messages.ts";
import { hasMask, Masking } from "../system/masking.ts";
import { Access } from "../tools/access.ts";
import type { Guides } from "../tools/guides.ts";
import type { Tool, ToolContext } from "../tools/tool.ts";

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
  /** @internal Masks credentials, and remembers which ones the user has been warned about. */
  masking?: Masking;
  /** @internal What the user has allowed the model to open. */
  access?: Access;
  /** @internal Adds a package's guide to the first result from that package. */
  guides?: Guides;
  /** Returns the messages that the user has typed during the turn since the last call. The model gets them at the next step. */
  steering?: () => string[];
  /** @internal Returns the lines of the files that such a message names with `@`. */
  attach?: (added: string) => Promise<string>;
  /** @internal Receives the calls of a reply before the first one runs, and the remaining calls after each command. */
  beforeCalls?: (calls: ToolCall[], context: ToolContext) => Promise<void>;
  /** Called when the steps have run out. If it returns true, the model gets as many again. */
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

export function startRun(question: string, options: AgentOptions): Run {
  const index = options.index.masked;
  const { tools = READ_TOOLS, transcript = [], seen = new Seen() } = options;
  const { maxSteps = index.workspace.settings.max_steps } = options;
  const { access = new Access(index.workspace, [question], seen) } = options;
  const given = {
    index,
    question,
    tools,
    transcript,
    seen,
    maxSteps,
    access,
    masking: maskingOf(options),
  };
  return { ...options, ...given, steps: 0, stepLimit: maxSteps, repeats: 0, outcomes: new Set() };
}

function maskingOf({ masking, index }: AgentOptions): Masking {
  return masking ?? new Masking(index.workspace.settings.mask_secrets);
}

/** Masks every message but the user's own. It changes the transcript itself, so that this stays what was sent. */
export function maskCredentials(messages: Message[], options: AgentOptions): void {
  const outgoing = messages.filter(({ role }) => role !== "user" && role !== "system");
  const contents = maskingOf(options).apply(outgoing.map(({ role, content: text, answers }) => {
    const source = answers ? `the output of ${answers.name}` : "the excerpts for the question";
    return { text, source: role === "assistant" ? undefined : source };
  }));
  outgoing.forEach((message, at) => {
    // Drop an image whose text has a credential, since the picture shows the credential too.
    if (hasMask(contents[at])) message.images = undefined;
    message.content = contents[at];
  });
}
