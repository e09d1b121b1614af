/** What a request shows besides search hits: AGENTS.md, notes, and the files that were named. */
import agentsPrompt from "../prompts/agents.md" with { type: "text" };
import notesPrompt from "../prompts/notes.md" with { type: "text" };
import type { Excerpt } from "../rag/excerpt.ts";
import type { CodeIndex } from "../rag/index.ts";
import { recall } from "../rag/recall.ts";
import { fitting, formatExcerpt, truncated } from "../tools/format.ts";
import { listNotes } from "../tools/notes.ts";
import { excerptOf } from "../tools/window.ts";
import { messageOf, UsageError } from "../workspace/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { warn } from "../workspace/warnings.ts";
import { holdsPrivateKey } from "../workspace/secrets.ts";
import { HeadAndTail } from "../workspace/text.ts";
import { stripAnsiCode } from "@std/fmt/colors";
import inputPrompt from "../prompts/input.md" with { type: "text" };
import { frameResolver, framesIn } from "../tools/frames.ts";
import { fill } from "./messages.ts";

const NOTES = 5;
const FRAMES_AT_EACH_END = 4;
const FRAME_CONTEXT = 6;
const MIN_PIECE_BYTES = 300;
const MAX_SUBJECT_LINES = 600;
/** Each kind of material gets a share of the model's budget, up to so many bytes. */
const ROOM = {
  agents: { share: 0.1, most: 6000 },
  input: { share: 0.25, most: 40_000 },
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
  const lines = !workspace.has(guide ?? "AGENTS.md")
    ? []
    : await workspace.readLines(guide ?? "AGENTS.md").catch((error) => {
      warn(`Going on without the repository's guide. ${messageOf(error)}`);
      return [];
    });
  const excerpt = lines.length > 0 &&
    formatExcerpt(excerptOf(guide ?? "AGENTS.md", lines, 1, lines.length));
  const notes = recall(question, savedNotes(index), NOTES);
  const listed = fitting(notes.map((note) => `- ${note}`), roomFor("notes", budget)).join("\n");
  return [
    excerpt && fill(agentsPrompt, { excerpt: cutExcerpt(excerpt, roomFor("agents", budget)) }),
    listed && fill(notesPrompt, { notes: listed }),
  ].filter(Boolean).join("\n\n");
}

/** The files that a question names as `@path`. Other words with an @, such as decorators, are left. */
export async function attachments(
  question: string,
  index: CodeIndex,
  input = "",
): Promise<Evidence> {
  const evidence: Evidence = { excerpts: [], notes: [] };
  await addFrames(evidence, index.workspace, `${question}\n${input}`);
  for (const path of new Set(question.matchAll(ATTACHMENT).map((match) => match[1] ?? match[2]))) {
    try {
      await addFile(evidence, index.workspace, path);
    } catch (error) {
      if (/[./]/.test(path)) warn(`Not attached: ${messageOf(error)}`);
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
    const note =
      `${path} has ${lines.length} lines. Those after ${excerpt.end_line} are not shown; read on from there.`;
    warn(note);
    notes.push(`[${note}]`);
  }
}

/** Small pieces come whole, and the large ones share the room that is left. */
export function present({ excerpts, notes }: Evidence, budget: number): string {
  const pieces = [...excerpts.map(formatExcerpt), ...notes];
  const bySize = [...pieces.keys()].sort((a, b) => pieces[a].length - pieces[b].length);
  let room = roomFor("subject", budget);
  bySize.forEach((at, done) => {
    pieces[at] = cutExcerpt(pieces[at], room / (pieces.length - done));
    room -= pieces[at].length;
  });
  return pieces.join("\n\n");
}

/** What fits of a text. Of a file's lines, the note says where to read on. */
function cutExcerpt(text: string, bytes: number): string {
  const rows = text.split("\n");
  const path = rows[0].match(/^(.+):\d+(?:-\d+)?$/)?.[1];
  const describeRest = (left: number, kept: number): string => {
    const line = path && rows[kept]?.match(/^\d+/)?.[0];
    return line
      ? `Only the start of ${path} fits the context window. Read on from line ${line}.`
      : `The last ${left} lines of the material do not fit the context window.`;
  };
  return truncated(rows, describeRest, { bytes: Math.max(bytes, MIN_PIECE_BYTES), lines: Infinity })
    .join("\n");
}

/** Standard input as the model gets it: whole if it fits, and else its start and its end. */
export function pipedMaterial(input: string, budget: number): string {
  if (!input.trim()) throw new UsageError("The question has @-, and standard input is empty.");
  if (holdsPrivateKey(input)) {
    throw new UsageError("Standard input holds a private key, so it is not sent.");
  }
  const plain: string = stripAnsiCode(input.replaceAll("\r\n", "\n"));
  const ends = new HeadAndTail(Math.floor(roomFor("input", budget) / 2)).add(plain);
  if (ends.isCut) warn("Standard input does not fit the context window, so its middle was cut.");
  return fill(inputPrompt, { input: `${ends}`.trimEnd() });
}

/** Adds the lines around the frames of a traceback. Those at its two ends say the most. */
async function addFrames(evidence: Evidence, workspace: Workspace, text: string): Promise<void> {
  const written = text.split("\n").flatMap((line) => framesIn(line.slice(0, 2000)));
  if (written.length === 0) return;
  const resolve = frameResolver(workspace.lastListed().map(({ path }) => path));
  const frames = [
    ...new Set(written.flatMap(({ path, line }) => resolve(path)?.concat(`:${line}`) ?? [])),
  ];
  for (
    const frame of new Set([
      ...frames.slice(0, FRAMES_AT_EACH_END),
      ...frames.slice(-FRAMES_AT_EACH_END),
    ])
  ) {
    const path = frame.slice(0, frame.lastIndexOf(":"));
    const line = Number(frame.slice(path.length + 1));
    await addFile(
      evidence,
      workspace,
      path,
      Math.max(1, line - FRAME_CONTEXT),
      line + FRAME_CONTEXT,
    )
      .catch((error) => warn(`A frame's lines are not attached: ${messageOf(error)}`));
  }
}

/** Notes that cannot be read must not cost the user the answer. */
function savedNotes({ workspace }: CodeIndex): string[] {
  try {
    return listNotes(workspace.store).map(({ note }) => note);
  } catch (error) {
    warn(`Going on without notes. ${messageOf(error)}`);
    return [];
  }
}

function roomFor(kind: keyof typeof ROOM, budget: number): number {
  return Math.min(ROOM[kind].most, ROOM[kind].share * budget);
}
