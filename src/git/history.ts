/** The `history` tool: recent commits, the commits that changed some lines, or a revision's diff. */
import citingPrompt from "../../prompts/citing_history.md" with { type: "text" };
import { Failure } from "../system/errors.ts";
import { clipLine, formatExcerpt } from "../system/excerpts.ts";
import { MAX_RESULT_LINES, truncated } from "../system/limits.ts";
import { fill, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { isNotebook } from "../workspace/documents/notebook.ts";
import { excerptOf } from "../workspace/pages.ts";
import { holdsPrivateKey } from "../workspace/secrets.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { changesOf, parseDiff, rowsOf, Screen } from "./diff.ts";
import { DIFF_OPTIONS, Git, SHALLOW } from "./git.ts";

const COMMITS_PER_PAGE = 30;
const ONE_ROW = "--format=%h %as %an: %s";
/** The message is indented, so none of its rows can pass for the start of a commit or a diff. */
const MESSAGE = "--format=commit %h %as %an%n%w(0,2,2)%B";

export interface HistoryRequest {
  path?: string;
  start_line?: number;
  end_line?: number;
  revision?: string;
  /** How many rows to skip. */
  offset?: number;
}

export async function readHistory(
  { path: named = ".", start_line, end_line, revision, offset = 0 }: HistoryRequest,
  workspace: Workspace,
  signal?: AbortSignal,
): Promise<string> {
  const path = workspace.locate(named);
  const git = await Git.holding(workspace, path, signal);
  const screen = new Screen(workspace, git.top);
  if (screen.hides(`${workspace.root}/${path}`.slice(git.top.length + 1))) {
    throw new Failure(`${named} is secret or ignored, so its history is not shown.`);
  }
  if (!revision) workspace.refuseIfNotCheckedOut(path);
  if (git.folder !== workspace.root) {
    const folder = git.folder.slice(workspace.root.length + 1);
    warn(`${folder} is a repository of its own, so the commits and the diffs' paths are its own.`);
  }
  const first = start_line ?? end_line;
  const lines = first === undefined && !revision ? COMMITS_PER_PAGE : MAX_RESULT_LINES;
  const enough = offset + lines + 1;
  let rows: string[];
  if (first !== undefined) {
    rows = await ofLines(git, screen, path, [first, end_line ?? first], enough, revision);
  } else if (revision) rows = await ofRevision(git, path, revision);
  else {
    const follow = workspace.isFolder(path) ? "--no-follow" : "--follow";
    const head = await git.requireCommit("HEAD");
    const target = [head, "--", git.argumentFor(path)];
    const known = path ? onlyKnownChanges(git) : [];
    rows = splitLines(await log(git, ONE_ROW, `-n${enough}`, follow, ...known, ...target));
  }
  if (git.isShallow && (first !== undefined || !revision)) warn(SHALLOW);
  if (rows.length === 0) {
    return `No commit ${git.isShallow ? "is known to have" : "has"} changed ${named}.`;
  }
  if (offset >= rows.length) throw new Failure(`There are only ${rows.length} rows.`);
  const describeRest = (_: number, kept: number): string =>
    `The history goes on. For the next page, repeat the call with offset ${offset + kept}.`;
  const page = rows.slice(offset, enough).map((row) => clipLine(row));
  return [...truncated(page, describeRest, { lines }), "", fill(citingPrompt)].join("\n");
}

function log(git: Git, ...args: string[]): Promise<string> {
  return git.run("log", "--encoding=UTF-8", ...DIFF_OPTIONS, ...args);
}

/** The oldest commits of a shallow clone seem to have added every line, so they are not blamed. */
function onlyKnownChanges(git: Git): string[] {
  return git.isShallow ? ["--min-parents=1"] : [];
}

function messageRows(message: string): string[] {
  return splitLines(
    holdsPrivateKey(message) ? "[A commit's message holds a key.]" : message.trim(),
  );
}

/** A commit's message, or the list of a range's commits. */
export async function describe(git: Git, revision: string): Promise<string[]> {
  const [from, to] = await git.sidesOf(revision);
  const args = revision.includes("..") ? [ONE_ROW, `${from}..${to}`] : [MESSAGE, "-n1", to];
  return messageRows(await log(git, ...args, "--"));
}

async function ofRevision(git: Git, path: string, revision: string): Promise<string[]> {
  // Given the path, git would not see that a file there was renamed from a secret.
  const changes = (await changesOf(git, revision))
    .filter((change) => !path || `${change.path}/`.startsWith(`${path}/`));
  const paths = changes.map((change) => `  ${change.path}`);
  const heading = paths.length > 0 ? "Files, each of which can be given as path:" : "No files.";
  return [...await describe(git, revision), "", heading, ...paths, "", ...changes.flatMap(rowsOf)];
}

async function ofLines(
  git: Git,
  screen: Screen,
  path: string,
  range: number[],
  enough: number,
  revision?: string,
): Promise<string[]> {
  if (!path || range[0] < 1 || range[1] < range[0]) {
    throw new Failure("Give a file as path, and 1 <= start_line <= end_line.");
  }
  if (isNotebook(path)) {
    throw new Failure("Git counts a notebook's JSON, not its cells. Give the path with no lines.");
  }
  const rows: string[] = [];
  if (!revision) {
    const lines = await git.workspace.readLines(path);
    if (range[0] > lines.length) throw new Failure(`${path} has ${lines.length} lines.`);
    const now = excerptOf(path, lines, range[0], range[1]);
    rows.push(...formatExcerpt(now).split("\n"), "");
    range = await asCommitted(git, path, now.start_line, now.end_line);
    if (range[1] < range[0]) return [...rows, "These lines are new, and not yet committed."];
  }
  const start = await git.requireCommit(revision ?? "HEAD");
  const prefixes = ["--src-prefix=a/", "--dst-prefix=b/", "--no-relative"];
  const limits = [`-n${enough}`, `-L${range}:${git.argumentFor(path)}`, ...onlyKnownChanges(git)];
  const found = await log(git, MESSAGE, ...prefixes, ...limits, start);
  for (const commit of found.split(/\n(?=commit )/).filter(Boolean)) {
    if (rows.length >= enough) break;
    const [message, ...diffs] = commit.split(/\n(?=diff )/);
    const hash = message.split(" ")[1];
    const changes = parseDiff(diffs.join("\n"));
    const keys = new Set<string>();
    // A few lines of a key do not look like one, so the whole file is searched, before and after.
    for (const { names, path } of changes) {
      const before = names.slice(0, -1).map((old) => `${hash}^:${old}`);
      for (const blob of [`${hash}:${path}`, ...before]) {
        if (holdsPrivateKey(await git.run("cat-file", "blob", blob))) keys.add(path);
      }
    }
    rows.push(...messageRows(message), ...screen.pass(changes, keys).flatMap(rowsOf), "");
  }
  return rows;
}

/** Converts line numbers of the work tree, which the model uses, to those of the last commit, which git uses. */
async function asCommitted(git: Git, path: string, first: number, last: number): Promise<number[]> {
  const range = [first, last];
  const hunks = (await git.uncommitted("-U0", "--", git.argumentFor(path)))
    .matchAll(/\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/g);
  for (const [, ...numbers] of hunks) {
    const [old, removed, now, added] = numbers.map((number) => Number(number ?? 1));
    // A side with no lines gives the line before the change.
    const oldEnd = old + Math.max(removed, 1) - 1;
    const newEnd = now + Math.max(added, 1) - 1;
    if (first > newEnd) range[0] = first - newEnd + oldEnd;
    else if (added > 0 && first >= now) range[0] = oldEnd - removed + 1;
    if (last > newEnd) range[1] = last - newEnd + oldEnd;
    else if (added > 0 && last >= now) range[1] = oldEnd;
  }
  return range;
}
