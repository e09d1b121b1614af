/** What a request shows besides search hits: AGENTS.md, notes, and the files that were named. */
import agentsPrompt from "../prompts/agents.md" with { type: "text" };
import notesPrompt from "../prompts/notes.md" with { type: "text" };
import type { Excerpt } from "../rag/excerpt.ts";
import type { CodeIndex } from "../rag/index.ts";
import { recall } from "../rag/recall.ts";
import { fitting, formatExcerpt } from "../tools/format.ts";
import { listNotes } from "../tools/notes.ts";
import { excerptOf } from "../tools/window.ts";
import { messageOf, UsageError } from "../workspace/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { cutTo } from "./context.ts";
import { fill } from "./messages.ts";

const NOTES = 5;
const MAX_SUBJECT_LINES = 600;
/** Each kind of material gets a share of the model's budget, up to so many bytes. */
const ROOM = {
  agents: { share: 0.1, most: 6000 },
  notes: { share: 0.05, most: 2000 },
  subject: { share: 0.55, most: 60_000 },
};

/** `@path`, or `@"a path"`. */
const ATTACHMENT = /(?<=^|[\s(])@(?:"([^"]+)"|(\S*[^\s.,;:!?)]))/g;

/** Lines of the repository, and texts of other kinds, such as a map or a diff. */
export interface Evidence {
  excerpts: Excerpt[];
  notes: string[];
}

/** The repository's AGENTS.md, and the notes that fit the question. */
export async function background(
  question: string,
  index: CodeIndex,
  budget: number,
): Promise<string> {
  const { workspace } = index;
  const guide = workspace.lastListed().find(({ path }) => /^agents\.md$/i.test(path))?.path;
  const lines = await workspace.readLines(guide ?? "AGENTS.md").catch(() => []);
  const excerpt = lines.length > 0 &&
    formatExcerpt(excerptOf(guide ?? "AGENTS.md", lines, 1, MAX_SUBJECT_LINES));
  const notes = recall(question, savedNotes(index), NOTES);
  const listed = fitting(notes.map((note) => `- ${note}`), roomFor("notes", budget)).join("\n");
  return [
    excerpt && fill(agentsPrompt, { excerpt: cutTo(excerpt, roomFor("agents", budget)) }),
    listed && fill(notesPrompt, { notes: listed }),
  ].filter(Boolean).join("\n\n");
}

/** The files that a question names as `@path`. Other words with an @, such as decorators, are left. */
export async function attachments(question: string, index: CodeIndex): Promise<Evidence> {
  const evidence: Evidence = { excerpts: [], notes: [] };
  for (const path of new Set(question.matchAll(ATTACHMENT).map((match) => match[1] ?? match[2]))) {
    try {
      await addFile(evidence, index.workspace, path);
    } catch (error) {
      if (/[./]/.test(path)) index.observer.warn?.(`Not attached: ${messageOf(error)}`);
    }
  }
  return evidence;
}

/** Adds a file's lines from `first` to `last`, and a note if they are too many. */
export async function addFile(
  { excerpts, notes }: Evidence,
  workspace: Workspace,
  named: string,
  first = 1,
  last = Infinity,
): Promise<void> {
  const { path } = workspace.file(named);
  const lines = await workspace.readLines(path);
  if (lines.length === 0) return void notes.push(`${path} is empty.`);
  if (first > Math.min(last, lines.length)) {
    throw new UsageError(
      `${path} has ${lines.length} lines, so ${first}-${last} is no range in it.`,
    );
  }
  const excerpt = excerptOf(path, lines, first, Math.min(last, first + MAX_SUBJECT_LINES - 1));
  excerpts.push(excerpt);
  if (excerpt.end_line < Math.min(last, lines.length)) {
    notes.push(
      `[${path} has ${lines.length} lines. Those after ${excerpt.end_line} are not shown.]`,
    );
  }
}

/** Small pieces come whole, and the large ones share the room that is left. */
export function present({ excerpts, notes }: Evidence, budget: number): string {
  const pieces = [...excerpts.map(formatExcerpt), ...notes];
  const bySize = [...pieces.keys()].sort((a, b) => pieces[a].length - pieces[b].length);
  let room = roomFor("subject", budget);
  bySize.forEach((at, done) => {
    pieces[at] = cutTo(pieces[at], room / (pieces.length - done));
    room -= pieces[at].length;
  });
  return pieces.join("\n\n");
}

/** Notes that cannot be read must not cost the user the answer. */
function savedNotes({ workspace, observer }: CodeIndex): string[] {
  try {
    return listNotes(workspace.store).map(({ note }) => note);
  } catch (error) {
    observer.warn?.(`Going on without notes. ${messageOf(error)}`);
    return [];
  }
}

function roomFor(kind: keyof typeof ROOM, budget: number): number {
  return Math.min(ROOM[kind].most, ROOM[kind].share * budget);
}
