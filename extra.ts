/**
 * What an extra may add to the core, and what a command is. An extra is a plain value in the list in
 * extras/mod.ts. It should load the bulk of its code on first use, so that ibid starts quickly.
 */
import type { Strategy } from "./src/agent/events.ts";
import type { Checker, Reference } from "./src/citations/references.ts";
import type { Agent, Conversation, TurnEvent, TurnHooks } from "./src/conversation/conversation.ts";
import type { ModelClient } from "./src/model/client.ts";
import type { CodeIndex } from "./src/rag/code_index.ts";
import type { Settings } from "./src/settings/shape.ts";
import type { Tool } from "./src/tools/tool.ts";
import type { Workspace } from "./src/workspace/workspace.ts";

export interface Extra extends TurnHooks {
  commands?: Record<string, Command>;
  /** Commands that are known only at run time, such as the user's skills. */
  findCommands?(): Promise<Record<string, Command>>;
  /** Flags for every command that asks a model. Its hooks find them in `turn.flags`. */
  turnFlags?: Record<string, Flag>;
  /** Tools that change nothing. They join `READ_TOOLS`. */
  readTools?: Tool[];
  /** Tools for other agents alone. */
  mcpTools?: Tool[];
  /** Wraps each run of the loop, those of the library too. */
  aroundAgent?(run: Strategy): Strategy;
  /** Takes the place of the core's check of citations. */
  checker?(): Promise<Checker>;
  /** Is called before a command runs. It may fill in `chat`. */
  prepare?(invocation: Invocation, command: Command): Promise<void>;
}

/** A better way to read and show turns. For each member that is absent, the core has a plain one. */
export interface Terminal {
  /** Reads what is typed. It is given the slash `commands` only at a conversation's own prompt. */
  editLine?(prompt: string, signal: AbortSignal, commands?: string[]): Promise<string | undefined>;
  /** Passes on a turn's events, and shows its progress meanwhile. */
  watch?(events: AsyncIterable<TurnEvent>): AsyncIterable<TurnEvent>;
  renderAnswer?(answer: string, references: Reference[]): string;
  link?(text: string, reference: Reference): string;
  /** What follows the cost of the last turn. */
  renderTotals?(): string;
}

export interface Command {
  /** Its operands, such as `REGEX [GLOB]`. They are counted before it runs. */
  usage: string;
  summary: string;
  /** Its heading in the help. */
  group: "Ask and edit" | "Skills" | "Look, with no model" | "Manage";
  flags?: Record<string, Flag>;
  /** Whether it asks a model, and so takes the flags of a turn. */
  takesTurn?: boolean;
  /** Whether it is a slash command in a conversation too. */
  inChat?: boolean;
  /** Whether it must run although the settings are invalid, because it can fix them. */
  fixesSettings?: boolean;
  /** Returns the exit code, or nothing for 0. */
  run(invocation: Invocation): number | void | Promise<number | void>;
}

export interface Flag {
  summary: string;
  /** What the help calls its value. `N` is a whole number. With none, the flag is a switch. */
  value?: string;
  /** Reads a value that is optional, and may put it back among the command's `words`. */
  parse?(value: string, words: string[], args: string[]): unknown;
}

/** A flag that was not given is undefined, or false. */
// deno-lint-ignore no-explicit-any
export type Flags = Record<string, any>;

/** The core and all the extras, put together by main.ts. */
export interface App extends Agent {
  extras: Extra[];
  /** Every command, with those that are found at run time. */
  commands(): Promise<Record<string, Command>>;
  /** Opens a folder with the settings that hold for it. */
  open(folder: string): CodeIndex;
}

/** What lasts from one turn to the next. Slash commands share it. */
export interface Chat {
  conversation?: Conversation;
  model?: ModelClient;
  isInteractive?: boolean;
  terminal: Terminal;
  /** Commands for the prompt. `run` returns an exit code, or undefined if the line is no command. */
  slash?: { names: string[]; run(line: string): Promise<number | undefined> };
  /** What `@-` in the question stands for. */
  input?: string;
}

/** What a command is given. */
export interface Invocation {
  name: string;
  operands: string[];
  flags: Flags;
  app: App;
  index: CodeIndex;
  workspace: Workspace;
  settings: Settings;
  chat: Chat;
  /** Prints a result: under `--json` as data, with the warnings so far, and else as text. */
  output(data: object, text: () => string): void;
}
