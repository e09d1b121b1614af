/** The table of commands. Each row imports its code only when it runs, so that ibid starts quickly. */
import type { Commands, Flag } from "./arguments.ts";

const EDIT_FLAGS: Record<string, Flag> = {
  yes: { summary: "approve edits, notes, plans and listed commands without asking" },
  check: { value: "COMMAND", summary: "run it when the edits are done" },
};

const ALL_FLAG: Record<string, Flag> = {
  all: { summary: "show the excerpts that do not fit on the screen too" },
};
const COUNT_FLAG: Record<string, Flag> = { k: { value: "N", summary: "the most results" } };

export const COMMANDS: Commands = {
  chat: {
    usage: "",
    summary: "a conversation; the default command",
    group: "Ask and edit",
    flags: EDIT_FLAGS,
    takesTurn: true,
    run: async (invocation) => (await import("./repl.ts")).repl(invocation, await withSkills()),
  },
  ask: {
    usage: "[QUESTION...]",
    summary: "one answer; @path attaches a file, and @- standard input",
    group: "Ask and edit",
    flags: ALL_FLAG,
    takesTurn: true,
    run: async (invocation) => (await import("./ask.ts")).ask(invocation),
  },
  edit: {
    usage: "TASK...",
    summary: "make a change, with each step shown first",
    group: "Ask and edit",
    flags: EDIT_FLAGS,
    takesTurn: true,
    run: async (invocation) => (await import("./ask.ts")).edit(invocation),
  },
  undo: {
    usage: "[skip]",
    summary: "put back the files that the last editing turn changed",
    group: "Ask and edit",
    inChat: true,
    run: async (invocation) => (await import("./saved.ts")).undo(invocation),
  },
  redo: {
    usage: "[skip]",
    summary: "put back what the last undo took away",
    group: "Ask and edit",
    inChat: true,
    run: async (invocation) => (await import("./saved.ts")).undo(invocation),
  },
  diff: {
    usage: "",
    summary: "the diffs that the conversation applied",
    group: "Ask and edit",
    inChat: true,
    run: async (invocation, chat) => (await import("./saved.ts")).diff(invocation, chat),
  },
  review: {
    usage: "[REVISION|FILE...|-]",
    summary: "faults in your changes, a commit, a range, a file or a piped diff",
    group: "Skills",
    flags: { staged: { summary: "review what is staged" } },
    takesTurn: true,
    inChat: true,
    run: async (invocation, chat) => (await import("./review.ts")).review(invocation, chat),
  },
  search: {
    usage: "QUERY...",
    summary: "the lines that best fit some words or a symbol",
    group: "Look, with no model",
    flags: { ...COUNT_FLAG, ...ALL_FLAG },
    run: async (invocation) => (await import("./look.ts")).search(invocation),
  },
  find: {
    usage: "REGEX [GLOB]",
    summary: "the lines that match; start with (?i) to ignore case",
    group: "Look, with no model",
    flags: COUNT_FLAG,
    run: async (invocation) => (await import("./look.ts")).find(invocation),
  },
  read: {
    usage: "FILE[:FIRST[-LAST]]",
    summary: "code, a document or data",
    group: "Look, with no model",
    flags: { part: { value: "PART", summary: "some pages, a sheet or a variable" } },
    run: async (invocation) => (await import("./read.ts")).read(invocation),
  },
  tree: {
    usage: "[FOLDER]",
    summary: "the files that ibid sees",
    group: "Look, with no model",
    flags: { deps: { summary: "their imports, as Mermaid" } },
    run: async (invocation) => (await import("./structure.ts")).tree(invocation),
  },
  map: {
    usage: "[PATH]",
    summary: "the main files; for a file, its outline",
    group: "Look, with no model",
    flags: { budget: { value: "N", summary: "the most bytes" } },
    run: async (invocation) => (await import("./structure.ts")).map(invocation),
  },
  trace: {
    usage: "SYMBOL",
    summary: "its definition, callers and callees",
    group: "Look, with no model",
    flags: { depth: { value: "N", summary: "how many calls to follow" } },
    run: async (invocation) => (await import("./structure.ts")).trace(invocation),
  },
  logs: {
    usage: "FILE|-",
    summary: "a log's levels, repeated errors and stack frames",
    group: "Look, with no model",
    run: async (invocation) => (await import("./logs.ts")).logs(invocation),
  },
  verify: {
    usage: "[PATH...|-]",
    summary: "check the citations in any text, or in a folder's documents",
    flags: { fix: { summary: "rewrite the citations whose lines have only moved" } },
    group: "Look, with no model",
    run: async (invocation) => (await import("./verify.ts")).verify(invocation),
  },
  config: {
    usage: "[set] [KEY] [VALUE]",
    summary: "choose a provider and a model, or save one setting",
    group: "Manage",
    fixesSettings: true,
    run: async (invocation) => (await import("./config.ts")).config(invocation),
  },
  models: {
    usage: "",
    summary: "the provider's models",
    group: "Manage",
    run: async (invocation) => (await import("./config.ts")).models(invocation),
  },
  status: {
    usage: "",
    summary: "statistics, settings, what is left out, and granted abilities",
    group: "Manage",
    run: async (invocation) => (await import("./status.ts")).status(invocation),
  },
  index: {
    usage: "",
    summary: "build or refresh the index; every search does this anyway",
    group: "Manage",
    flags: { documents: { summary: "search documents too, from now on" } },
    run: async (invocation) => (await import("./status.ts")).index(invocation),
  },
  clean: {
    usage: "",
    summary: "delete the index",
    group: "Manage",
    flags: { undo: { summary: "delete the undo data too" } },
    run: async (invocation) => (await import("./status.ts")).clean(invocation),
  },
  sessions: {
    usage: "",
    summary: "the saved conversations",
    group: "Manage",
    run: async (invocation) => (await import("./saved.ts")).sessions(invocation),
  },
  notes: {
    usage: "[add|remove] [TEXT...]",
    summary: "the notes that are recalled for questions",
    group: "Manage",
    inChat: true,
    run: async (invocation) => (await import("./saved.ts")).notes(invocation),
  },
  serve: {
    usage: "",
    summary: "the web page and the HTTP API, on loopback",
    group: "Manage",
    flags: { port: { value: "PORT", summary: "0 takes any free one" } },
    run: async (invocation) => (await import("./serve.ts")).serve(invocation),
  },
  mcp: {
    usage: "",
    summary: "the read-only tools, over MCP on standard input and output",
    group: "Manage",
    run: async (invocation) => (await import("./serve.ts")).mcp(invocation),
  },
};

/** The table, and a command for each skill. A skill cannot take the place of a command. */
export async function withSkills(): Promise<Commands> {
  const skills = Object.entries((await import("./skills.ts")).skillCommands());
  return {
    ...COMMANDS,
    ...Object.fromEntries(skills.filter(([name]) => !Object.hasOwn(COMMANDS, name))),
  };
}
