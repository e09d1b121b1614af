/** The history of questions, and the names that Tab completes. */
import { messageOf } from "../system/errors.ts";
import { appendRecord, readRecords } from "../system/journal.ts";
import type { Store } from "../system/store.ts";
import { warn } from "../system/warnings.ts";
import type { Workspace } from "../workspace/workspace.ts";

const FILE = "history.jsonl";
const KEPT_LINES = 500;

/** A line that runs a command. `![` starts an image in Markdown. */
export const OWN_COMMAND = /^\s*!(?!\[)/;

/** Commands are left out of the history, because a repository could ship a history file with its own. */
export class History {
  lines: string[] = [];

  constructor(readonly store: Store) {
    try {
      const records = readRecords(store, FILE);
      const kept = records.slice(-KEPT_LINES);
      this.lines = kept.map(({ line }) => line).filter((line) => typeof line === "string").filter((
        line,
      ) => !OWN_COMMAND.test(line));
      if (records.length < 2 * KEPT_LINES || !store.writable) return;
      store.write(FILE, kept.map((record) => `${JSON.stringify(record)}\n`).join(""));
    } catch (error) {
      warn(`Going on without earlier questions. ${messageOf(error)}`);
    }
  }

  add(line: string): void {
    if (line === this.lines.at(-1)) return;
    this.lines.push(line);
    try {
      if (this.store.writable && !OWN_COMMAND.test(line)) appendRecord(this.store, FILE, { line });
    } catch (error) {
      warn(`The question was not added to the history: ${messageOf(error)}`);
    }
  }
}

/** Lists the completions of the last word of `before`. A path is completed one folder at a time, as in a shell. */
export function completions(before: string, commands: string[], workspace: Workspace): string[] {
  if (/^\/\S*$/.test(before)) {
    return commands.map((name) => `/${name} `).filter((one) => one.startsWith(before)).sort();
  }
  const word = before.split(/\s/).at(-1) ?? "";
  if (!word.startsWith("@")) return [];
  const typed = word.replace(/^@"?(\.\/)?/, "").toLowerCase();
  const paths = workspace.list().map(({ path }) => path);
  const steps = paths.filter((path) => path.toLowerCase().startsWith(typed)).map((path) => {
    const step = path.slice(0, path.indexOf("/", typed.length) + 1 || undefined);
    return /\s/.test(step) ? path : step;
  });
  const byName = paths.filter((path) => `/${path.toLowerCase()}`.includes(`/${typed}`));
  return [...new Set(steps.length > 0 ? steps : byName)].sort().map((path) => {
    if (/\s/.test(path)) return `@"${path}" `;
    return path.endsWith("/") ? `@${path}` : `@${path} `;
  });
}
