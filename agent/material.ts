/** What the first request shows of the repository, so that an easy question takes one round trip. */
import { stripAnsiCode } from "@std/fmt/colors";
import agentsPrompt from "../prompts/agents.md" with { type: "text" };
import earlierPrompt from "../prompts/earlier.md" with { type: "text" };
import hitsPrompt from "../prompts/hits.md" with { type: "text" };
import inputPrompt from "../prompts/input.md" with { type: "text" };
import outlinePrompt from "../prompts/outline.md" with { type: "text" };
import type { CodeIndex, Hit } from "../rag/index.ts";
import { definitionsIn, Source } from "../rag/symbols.ts";
import { parseQuery } from "../rag/terms.ts";
import { Matcher } from "../rag/windows.ts";
import {
  byteLength,
  formatByFile,
  formatExcerpt,
  itemsThatFit,
  truncated,
} from "../tools/format.ts";
import { excerptOf } from "../tools/read.ts";
import { newRangesIn } from "../tools/replace.ts";
import { messageOf, UsageError, warn } from "../workspace/errors.ts";
import { holdsPrivateKey } from "../workspace/secrets.ts";
import { type Excerpt, fill, HeadAndTail } from "../workspace/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { TurnResult } from "./events.ts";

const OUTLINE_BYTES = 900;
const OUTLINED_FILES = 3;
const LINES = { budget: 170, lines: 30 };
/** A small model loses the answer among more lines than these, and reads them slowly. */
const SMALL_MODEL_LINES = { budget: 60, lines: 30 };

const MIN_PIECE_BYTES = 300;
const MAX_SUBJECT_LINES = 600;
/** Each kind of material gets a share of the model's budget, up to so many bytes. */
const ROOM = {
  hits: { share: 0.4, most: 7300 },
  guide: { share: 0.1, most: 6000 },
  input: { share: 0.25, most: 40_000 },
  subject: { share: 0.55, most: 60_000 },
};

const GUIDES = ["AGENTS.md", "CLAUDE.md"];
/** `@path` or `@"a path"`, and then perhaps `:10-20`. Punctuation of any script ends it. */
const ATTACHMENT =
  /(?<![\w@./-])@(?:"([^"]+)"|([^\s，。、；：！？）」]*?[^\s.,;:!?)'"`，。、；：！？）」]))(?::(\d+)(?:-(\d+))?)?(?=[.,;:!?)'"`]*(?:[\s，。、；：！？）」]|$))/g;

/** Pronouns that refer to the last turn. */
const POINTS_BACK = /\b(?:it|its|that|this|these|those|them|they|there|same|above)\b|它|这|那/i;
/** Words that name no subject. */
const FOLLOW_UP_WORDS =
  /\b(?:shorter|longer|simpler|better|briefly|again|more|less|details?|please|explain|now|also|too|instead|thanks|ok|yes|no|go|continue|revert)\b/gi;
const MAX_EARLIER_LINES = 40;
const MAX_EARLIER_PLACES = 6;
const EARLIER_BUDGET = 20_000;

/** Lines of the repository, and texts of other kinds, such as a map or a diff. */
export interface Evidence {
  excerpts: Excerpt[];
  notes: string[];
}

export interface HitOptions {
  /** The bytes that a whole request may hold. */
  budget: number;
  isSmallModel?: boolean;
  signal?: AbortSignal;
}

/** The best lines for `question`, and an outline of the best files. Empty if nothing matches. */
export async function bestHits(
  question: string,
  index: CodeIndex,
  { budget, isSmallModel, signal }: HitOptions,
): Promise<{ excerpts: string; outline: string }> {
  const hits = await index.search(question, {
    ...isSmallModel ? SMALL_MODEL_LINES : LINES,
    signal,
  });
  const room = roomFor("hits", budget);
  // One hit alone may be over the share. It goes all the same, and shrinks if it must.
  while (hits.length > 1 && byteLength(formatByFile(hits).join("\n\n")) > room) hits.pop();
  if (hits.length === 0) return { excerpts: "", outline: "" };

  // A small model attends most to what it read last.
  const files = isSmallModel ? formatByFile(hits).reverse() : formatByFile(hits);
  const outline = await outlineOf(hits, question, index, Math.min(OUTLINE_BYTES, room / 4));
  return {
    excerpts: fill(hitsPrompt, { hits: files.join("\n\n") }),
    outline: outline && fill(outlinePrompt, { outline }),
  };
}

/**
 * The names that the best files define, each with its line. A question's words are often not the
 * code's, and a model can still tell the right function by its name.
 */
async function outlineOf(
  hits: Hit[],
  question: string,
  { workspace }: CodeIndex,
  room: number,
): Promise<string> {
  const matcher = new Matcher(parseQuery(question));
  const rows: string[] = [];
  for (const [path, shown] of Map.groupBy(hits, (hit) => hit.path)) {
    const source = new Source(path, await workspace.readLines(path).catch(() => []));
    const unseen = definitionsIn(path, source.lines).filter(({ line }) =>
      !source.isComment(line) &&
      !shown.some((hit) => hit.start_line <= line && line <= hit.end_line)
    );
    if (unseen.length === 0) continue;
    // Where not all fit, those with a word of the question go first, and then the outermost.
    const rank = ({ name, line }: { name: string; line: number }): number =>
      source.blocksAround(line).length - (matcher.match(name).exact ? 2 : 0);
    const entries = unseen.sort((a, b) => rank(a) - rank(b)).map(({ name, line }) =>
      `${name} ${line}`
    );
    const kept = itemsThatFit(entries, room / (rows.length + 1 < OUTLINED_FILES ? 2 : 1), Infinity);
    const rest = kept.length < entries.length ? [`and ${entries.length - kept.length} more`] : [];
    rows.push(`- ${path} defines ${[...kept, ...rest].join(", ")}`);
    room -= rows.at(-1)!.length;
    if (rows.length === OUTLINED_FILES || room <= 0) break;
  }
  return rows.join("\n");
}

/** The repository's guide for agents, or as much of it as fits. */
export async function guideOf(workspace: Workspace, budget: number): Promise<string> {
  const inRoot = workspace.lastListed().map(({ path }) => path).filter((path) =>
    !path.includes("/")
  );
  const path = GUIDES.map((name) =>
    inRoot.find((path) => path.toLowerCase() === name.toLowerCase()) ?? name
  )
    .find((path) => workspace.has(path));
  if (!path) return "";
  try {
    const lines = await workspace.readLines(path);
    if (lines.length === 0) return "";
    const excerpt = formatExcerpt(excerptOf(path, lines, 1, lines.length));
    return fill(agentsPrompt, { excerpt: cutExcerpt(excerpt, roomFor("guide", budget)) });
  } catch (error) {
    warn(`Going on without the repository's guide. ${messageOf(error)}`);
    return "";
  }
}

/** The files that a question names as `@path`. Other words with an @, such as decorators, are left. */
export async function attachments(question: string, workspace: Workspace): Promise<Evidence> {
  const evidence: Evidence = { excerpts: [], notes: [] };
  const matches = new Map(question.matchAll(ATTACHMENT).map((match) => [match[0], match]));
  for (const [, quoted, bare, first, last = first] of matches.values()) {
    const path = quoted ?? bare;
    try {
      await addFile(evidence, workspace, path, Number(first) || 1, Number(last) || Infinity);
    } catch (error) {
      if (/[./]/.test(path)) warn(`Not attached: ${messageOf(error)}`);
    }
  }
  return evidence;
}

/**
 * What a follow-up needs of the turns before it: the last diffs, and the lines that were changed or
 * cited, as they are now. A question such as "make it shorter" has nothing to search for.
 */
export async function followUp(
  question: string,
  turns: { result?: TurnResult }[],
  workspace: Workspace,
): Promise<{ earlier: string; needsNoSearch: boolean }> {
  const results = turns.flatMap(({ result }) => result ?? []).slice(-3);
  const last = results.at(-1);
  // In "fix this @-", the subject is the input.
  if (!last && !question.includes("@-")) return { earlier: "", needsNoSearch: false };
  // A query of only small words is searched for those very words, so one that counts for little is added.
  const { terms, symbols } = parseQuery(`the ${question.replace(FOLLOW_UP_WORDS, "")} make`);
  const subjects = [...terms.values()].filter((weight) => weight === 1).length;
  const pointsBack = POINTS_BACK.test(question);
  const needsNoSearch = subjects <= (pointsBack ? 2 : 0) &&
    (subjects === 0 || symbols.length === 0);
  if (!last) return { earlier: "", needsNoSearch };

  const isFollowUp = pointsBack || subjects <= 3;
  const patches =
    (isFollowUp ? results.findLast(({ patches }) => patches?.length) : last)?.patches ?? [];
  const places = [
    ...patches.filter(({ applied }) => applied).flatMap(({ path, diff }) => {
      return newRangesIn(diff).map(([start_line, end_line]) => ({ path, start_line, end_line }));
    }).reverse(),
    ...isFollowUp ? last.references.filter(({ status }) => status === "verified") : [],
  ];
  const notes = patches.map(({ diff, applied }) =>
    `${applied ? "Applied at the time" : "Not applied"}:\n${diff}`
  );
  const evidence: Evidence = { excerpts: [], notes: notes.length > 0 ? [notes.join("")] : [] };
  for (const { path, start_line, end_line } of places.slice(0, MAX_EARLIER_PLACES)) {
    // The lines may have gone since, and then the model can look for itself.
    const last = Math.min(end_line, start_line + MAX_EARLIER_LINES);
    await addFile(evidence, workspace, path, start_line, last).catch(() => {});
  }
  const text = formatEvidence(evidence, EARLIER_BUDGET);
  return { earlier: text && fill(earlierPrompt, { earlier: text }), needsNoSearch };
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
      `${path} has ${lines.length} lines, so ${first}-${last} is not a range in it.`,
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
export function formatEvidence({ excerpts, notes }: Evidence, budget: number): string {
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

function roomFor(kind: keyof typeof ROOM, budget: number): number {
  return Math.min(ROOM[kind].most, ROOM[kind].share * budget);
}
