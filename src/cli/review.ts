/** `ibid review`: finds the changes, has them read in parts that fit, and joins the findings. */
import type { Invocation } from "../../extra.ts";
import changePrompt from "../../prompts/review_change.md" with { type: "text" };
import joinPrompt from "../../prompts/review_join.md" with { type: "text" };
import partPrompt from "../../prompts/review_part.md" with { type: "text" };
import type { AgentOptions, Answer, Events, Strategy } from "../agent/events.ts";
import { check } from "../citations/check.ts";
import { loadSkill, readInput, relatedTo, runSkill } from "../conversation/skills.ts";
import { isSubject } from "../conversation/subjects.ts";
import { type Change, changesOf, inReviewOrder, Screen } from "../git/diff.ts";
import { Git } from "../git/git.ts";
import { describe } from "../git/history.ts";
import {
  evidenceOf,
  formatPart,
  partsOf,
  type Piece,
  piecesOf,
  pipedChanges,
} from "../git/parts.ts";
import { budgetOf } from "../model/context_window.ts";
import { attempt, Failure, messageOf, UsageError } from "../system/errors.ts";
import { formatByFile } from "../system/excerpts.ts";
import { byteLength } from "../system/limits.ts";
import { clip, count, fill, someOf, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { exitCodeOf, startChat, takeTurn } from "./ask.ts";

/** The rest of the window is for the prompts, the tools, and what the model reads besides. */
const PART = { share: 0.5, most: 55_000 };
const MAX_MESSAGE_LENGTH = 1500;
const MAX_PATHS_NAMED = 40;

export async function review(invocation: Invocation): Promise<number> {
  const { workspace, index, flags, chat } = invocation;
  // In a conversation, a flag arrives among the operands.
  const operands = invocation.operands.filter((operand) => operand !== "--staged");
  const staged = flags.staged || operands.length < invocation.operands.length;
  if (staged && operands.length > 0) throw new UsageError("Give --staged or an operand, not both.");
  const skill = loadSkill("review");
  const isDash = operands.join() === "-";
  const isBare = operands.length === 0 && !staged;
  const mayBePiped = !chat.isInteractive && (isDash || (isBare && !Deno.stdin.isTerminal()));
  const input = mayBePiped ? await readInput("review", isDash) : "";
  if (input) return await reviewChanges(invocation, pipedChanges(workspace, input));

  const [revision] = operands;
  // A user's own skill may need no operand, and then is about the whole repository.
  const isForSkill = isBare
    ? skill.usage.startsWith("[")
    : isDash || operands.length > 1 || (!staged && await isSubject(index, revision));
  if (isForSkill) return await runSkill(skill, invocation, "");
  let git: Git;
  try {
    git = await Git.open(workspace);
    if (revision) await git.sidesOf(revision);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const advice = `${error.message} A piped diff works too: git diff | ibid review`;
    if (!revision || revision.includes("..")) throw new UsageError(advice);
    return await runSkill(skill, invocation, "").catch((other) => {
      if (other instanceof Failure && other.message.includes(revision)) {
        other.message += `\nAs a revision: ${error.message}`;
      }
      throw other;
    });
  }
  const changes = await changesOf(git, revision, staged);
  const all = inReviewOrder([...changes, ...isBare ? await untracked(git) : []]);
  const message = revision ? (await describe(git, revision)).join("\n") : "";
  return await reviewChanges(invocation, all, message);
}

async function untracked(git: Git): Promise<Change[]> {
  const { workspace } = git;
  const listing = await git.run("ls-files", "--others", "--exclude-standard", "--full-name", "-z");
  const named = listing.split("\0").filter((path) => path && !/(^|\/)\.ibid\//.test(path))
    .map((path) => ({ path, names: [path], head: ["new file"], hunks: [] }));
  return new Screen(workspace, git.top).pass(named).flatMap((change) => {
    const text = attempt(() => workspace.readText(change.path));
    if (text === undefined) warn(`${change.path} is new, and is not text that can be read.`);
    const rows = splitLines(text ?? "").map((line) => `+${line}`);
    return text === undefined ? [] : { ...change, hunks: [["@@ -0,0 +1 @@", ...rows]] };
  });
}

async function reviewChanges(
  invocation: Invocation,
  changes: Change[],
  message = "",
): Promise<number> {
  const { workspace, index, operands, flags } = invocation;
  const { model } = startChat(invocation);
  await model?.prepare?.();
  const room = model ? Math.min(PART.most, PART.share * budgetOf(model)) : Infinity;
  const pieces = await piecesOf(workspace, changes, room);
  if (pieces.length === 0) {
    throw new UsageError("There are no changes to review. Name a revision, a range or a file.");
  }
  const skill = loadSkill("review");
  const subject = "this change";
  const prompt = `${fill(skill.prompt, { subject })}\n\n${fill(changePrompt)}`;
  const question = ["review", ...operands].join(" ");
  const related = formatByFile(await relatedTo(skill, subject, index));
  const background = [clip(message, MAX_MESSAGE_LENGTH), ...related].filter(Boolean);
  const parts = partsOf(pieces, room);
  if (parts.length === 1) {
    const { excerpts, notes } = model
      ? { excerpts: [], notes: [formatPart(pieces)] }
      : evidenceOf(pieces);
    const evidence = { excerpts, notes: [...background, ...notes] };
    const result = await takeTurn(invocation, question, { skill: { prompt, evidence } });
    return exitCodeOf(result, invocation);
  }

  if (flags.plan || flags.workers) warn("A review in parts takes no --plan or --workers.");
  const inParts = new PartedReview(parts, background, room);
  const unsplit = { ...invocation, flags: { ...flags, plan: false, workers: undefined } };
  const result = await takeTurn(unsplit, question, {
    skill: { prompt, evidence: { excerpts: [], notes: [] } },
    around: (run) => (prompt, options) => inParts.run(run, prompt, options),
  });
  return result && inParts.failures.length > 0 ? 1 : exitCodeOf(result, invocation);
}

class PartedReview {
  /** For each part that failed, the sentence that says so. */
  readonly failures: string[] = [];

  constructor(readonly parts: Piece[][], readonly background: string[], readonly room: number) {}

  async *run(run: Strategy, prompt: string, options: AgentOptions): Events<Answer> {
    const { parts, failures } = this;
    const { index, seen, transcript = [] } = options;
    const all = pathsOf(parts.flat());
    yield {
      type: "notice",
      message: `Reviewing ${count(all.length, "file")} in ${parts.length} parts. That takes ` +
        `${parts.length + 1} requests, or more if the model reads further.`,
    };
    const guide = transcript.filter(({ role }) => role === "material");
    const reports: Answer[] = [];
    for (const [at, part] of parts.entries()) {
      const title = `Part ${at + 1} of ${parts.length}`;
      yield { type: "notice", message: `${title}: ${someOf(pathsOf(part))}` };
      const place = fill(partPrompt, { title, paths: someOf(all, MAX_PATHS_NAMED) });
      const material = [...this.background, formatPart(part)].join("\n\n");
      const report = yield* aside(
        run(`${prompt}\n\n${place}`, { ...options, material, transcript: [...guide] }),
      );
      if (report instanceof Failure) {
        failures.push(`${title} was not reviewed: ${pathsOf(part).join(", ")}.`);
        warn(`${failures.at(-1)} ${messageOf(report)}`);
      } else reports.push(report);
    }
    if (reports.length === 0) throw new Failure("No part of the change could be reviewed.");

    const material = reports.map(({ text }) => text).join("\n\n");
    const joined = byteLength(material) > this.room
      ? new Failure("They do not fit the context window.")
      : yield* aside(run(fill(joinPrompt), { ...options, material, tools: [], transcript: [] }));
    const isJoined = !(joined instanceof Failure || joined.isCutShort);
    if (!isJoined) {
      const cause = joined instanceof Failure ? joined.message : "The model's list was cut short.";
      warn(`The findings are listed part by part, and not as one list. ${cause}`);
    }
    const text = [isJoined ? joined.text : material, ...failures].join("\n\n");
    const isCutShort = failures.length > 0 || reports.some((report) => report.isCutShort);
    const answer = { text, ...await check(text, { index, seen }), isCutShort };
    yield { type: "answer", ...answer };
    return answer;
  }
}

function pathsOf(pieces: Piece[]): string[] {
  return [...new Set(pieces.map(({ path }) => path || "the text around the diff"))];
}

/** Runs a loop whose answer, or whose failure, is not the turn's. */
async function* aside(loop: Events<Answer>): Events<Answer | Failure> {
  try {
    while (true) {
      const { done, value } = await loop.next();
      if (done) return value;
      if (value.type !== "answer") yield value;
    }
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}
