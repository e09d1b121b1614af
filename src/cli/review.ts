/** `ibid review`: works out which changes or which code the operands mean, and has them reviewed. */
import changePrompt from "../../prompts/review_change.md" with { type: "text" };
import { loadSkill, relatedTo } from "../conversation/skills.ts";
import { isSubject, UnknownSubject } from "../conversation/subjects.ts";
import { type Change, changesOf, inReviewOrder, Screen } from "../git/diff.ts";
import { CutOff, Git } from "../git/git.ts";
import { describe } from "../git/history.ts";
import { excerptsOf, formatPart, partsOf, piecesOf, pipedChanges } from "../git/parts.ts";
import { budgetOf } from "../model/context_window.ts";
import { attempt, Failure, UsageError } from "../system/errors.ts";
import { formatByFile } from "../system/excerpts.ts";
import { clip, fill, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { Chat } from "./chat.ts";
import type { Invocation } from "./invocation.ts";
import { readInput, runSkill } from "./skills.ts";

/** The rest of the window is for the prompts, the tools, and what the model reads besides. */
const PART = { share: 0.5, most: 55_000 };
const MAX_MESSAGE_LENGTH = 1500;

export async function review(invocation: Invocation, ongoing?: Chat): Promise<number> {
  const { flags } = invocation;
  const chat = ongoing ?? new Chat(invocation);
  const { index, index: { workspace } } = chat;
  // In a conversation, a flag arrives among the operands.
  const operands = invocation.operands.filter((operand) => operand !== "--staged");
  const staged = flags.staged || operands.length < invocation.operands.length;
  if (staged && operands.length > 0) throw new UsageError("Give --staged or an operand, not both.");
  const skill = loadSkill("review");
  const isDash = operands.join() === "-";
  const isBare = operands.length === 0 && !staged;
  const mayBePiped = !ongoing && (isDash || (isBare && !Deno.stdin.isTerminal()));
  const input = mayBePiped ? await readInput("review", isDash) : "";
  if (input) {
    return await reviewChanges(invocation, chat, pipedChanges(workspace, input));
  }

  const [revision] = operands;
  // A user's own skill may need no operand, and then is about the whole repository.
  const isForSkill = isBare
    ? skill.usage.startsWith("[")
    : isDash || operands.length > 1 || (!staged && await isSubject(index, revision));
  if (isForSkill) return await runSkill(skill, invocation, chat, "");
  let git: Git;
  try {
    git = await Git.open(workspace);
    if (revision) await git.sidesOf(revision);
  } catch (error) {
    if (!(error instanceof Failure) || error instanceof CutOff) throw error;
    const advice = `${error.message} A piped diff works too: git diff | ibid review`;
    if (!revision || revision.includes("..")) throw new UsageError(advice);
    return await runSkill(skill, invocation, chat, "").catch((other) => {
      if (other instanceof UnknownSubject) {
        other.message += `\nAs a revision: ${error.message}`;
      }
      throw other;
    });
  }
  const changes: Change[][] = [];
  for (const one of isBare ? await git.withSubmodules() : [git]) {
    changes.push(await changesOf(one, revision, staged), isBare ? await untracked(one) : []);
  }
  const message = revision ? (await describe(git, revision)).join("\n") : "";
  return await reviewChanges(invocation, chat, inReviewOrder(changes.flat()), message);
}

async function untracked(git: Git): Promise<Change[]> {
  const { workspace } = git;
  const listing = await git.run("ls-files", "--others", "--exclude-standard", "--full-name", "-z");
  const named = listing.split("\0").filter((path) => path && !/(^|\/)\.ibid\//.test(path))
    .map((path) => ({ path, names: [path], head: ["new file"], hunks: [] }));
  return new Screen(workspace, git.top).pass(named).flatMap((change) => {
    // Git lists a folder only where it is a worktree or another clone.
    if (change.path.endsWith("/")) {
      warn(`Left out as a checkout of its own: ${change.path}`);
      return [];
    }
    const text = attempt(() => workspace.readText(change.path));
    if (text === undefined) warn(`${change.path} is new, and is not text that can be read.`);
    const rows = splitLines(text ?? "").map((line) => `+${line}`);
    return text === undefined ? [] : { ...change, hunks: [["@@ -0,0 +1 @@", ...rows]] };
  });
}

async function reviewChanges(
  invocation: Invocation,
  chat: Chat,
  changes: Change[],
  message = "",
): Promise<number> {
  const { operands, flags } = invocation;
  const { model, index, index: { workspace } } = chat;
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
      : excerptsOf(pieces);
    const evidence = { excerpts, notes: [...background, ...notes] };
    return chat.exitCodeOf(
      await chat.takeTurn(question, {
        skill: {
          prompt,
          evidence,
          paths: pieces.map(({ path }) => path),
        },
      }),
    );
  }

  if (flags.plan || flags.workers) warn("A review in parts takes no --plan or --workers.");
  const result = await chat.takeTurn(question, {
    skill: { prompt, evidence: { excerpts: [], notes: [] } },
    review: { parts, background, room },
  });
  return result?.tasks?.some(({ status }) => status === "failed") ? 1 : chat.exitCodeOf(result);
}
