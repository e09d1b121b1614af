/** What the model is told ahead of a question and its search hits. */
import { stripAnsiCode } from "@std/fmt/colors";
import inputPrompt from "../../prompts/input.md" with { type: "text" };
import overviewPrompt from "../../prompts/overview.md" with { type: "text" };
import ownCommandPrompt from "../../prompts/own_command.md" with { type: "text" };
import { fitExcerpts, roomFor } from "../agent/excerpts.ts";
import { maskedDiff } from "../git/masked_diff.ts";
import { budgetOf } from "../model/context_window.ts";
import type { Message, Model } from "../model/messages.ts";
import { isWeak, scopeOf } from "../rag/scope.ts";
import { overviewOf } from "../structure/overview.ts";
import { UsageError } from "../system/errors.ts";
import { type Excerpts, formatByFile } from "../system/excerpts.ts";
import { HeadAndTail } from "../system/limits.ts";
import { maskedOutput } from "../system/masking.ts";
import { clip, fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { recallNotes } from "../tools/notes.ts";
import { holdsPrivateKey } from "../workspace/secrets.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { attachmentsOf } from "./attachments.ts";
import { earlierLines } from "./follow_ups.ts";
import { historyFor } from "./history.ts";
import type { Turn } from "./turn.ts";

const OVERVIEW_ROOM = { share: 0.08, most: 1200 };
const INPUT_ROOM = { share: 0.25, most: 40_000 };

/** Returns the messages with the most stable first, so that the server's prompt cache matches longer. */
export async function firstMessages(turn: Turn, model: Model): Promise<Message[]> {
  const budget = budgetOf(model);
  const { question, input, commands = [], earlier, index: { workspace } } = turn;
  const attached = await attachmentsOf(turn);
  attached.notes.push(...recallNotes(workspace.store, question));
  return [
    ...asMessages(turn.guides.ofRoot()),
    ...asMessages(await overviewFor(turn, model)),
    ...historyFor(earlier, turn.summary),
    ...asMessages(await earlierLines(turn, budget)),
    ...asMessages(withGuides(attached, turn, budget, subjectsOf(turn))),
    ...asMessages(input === undefined ? "" : pipedInput(input, budget, workspace)),
    ...commands.flatMap(({ command, outcome, output }) => {
      const fitted = fit(
        `The output of ${clip(command, 60)}`,
        output,
        budget / commands.length,
        workspace,
      );
      return asMessages(fill(ownCommandPrompt, { command, outcome, output: fitted }));
    }),
  ];
}

/** Fits attached lines into their room, with the guides of their packages and of any other `paths`. */
export function withGuides(
  { excerpts, notes }: Excerpts,
  { guides }: Turn,
  budget: number,
  paths: string[] = [],
): string {
  const guide = guides.onWayTo(...excerpts.map(({ path }) => path), ...paths);
  return fitExcerpts({ excerpts, notes: guide ? [...notes, guide] : notes }, budget);
}

/** The paths that a skill is about. Its question is its name and operands, which may be folders. */
function subjectsOf({ skill, review, question }: Turn): string[] {
  if (!skill) return [];
  const files = [...skill.evidence.excerpts, ...review?.parts.flat() ?? []];
  return [...files.map(({ path }) => path), ...skill.paths ?? [], ...question.split(" ").slice(1)];
}

function asMessages(content: string): Message[] {
  return content ? [{ role: "material", content }] : [];
}

/** A small model would take its answer from the overview, so it gets one only where hits are weak. */
async function overviewFor({ question, index, signal }: Turn, model: Model): Promise<string> {
  if (model.isSmall && !isWeak(await scopeOf(question, index, signal))) return "";
  const { excerpts, notes } = await overviewOf(
    index.workspace,
    roomFor(OVERVIEW_ROOM, budgetOf(model)),
  );
  const overview = [...formatByFile(excerpts), ...notes].join("\n");
  return overview && fill(overviewPrompt, { overview });
}

function pipedInput(input: string, budget: number, workspace: Workspace): string {
  if (!input.trim()) throw new UsageError("The question has @-, and standard input is empty.");
  if (holdsPrivateKey(input)) {
    throw new UsageError("Standard input holds a private key, so it is not sent.");
  }
  const plain: string = stripAnsiCode(input.replaceAll("\r\n", "\n"));
  return fill(inputPrompt, { input: fit("Standard input", plain, budget, workspace) });
}

/** Masks a text's credentials, and cuts out its middle if it does not fit. */
function fit(name: string, text: string, budget: number, workspace: Workspace): string {
  const ends = new HeadAndTail(Math.floor(roomFor(INPUT_ROOM, budget) / 2)).add(
    workspace.isMasked ? maskedOutput(maskedDiff(text, workspace)) : text,
  );
  if (ends.isCut) warn(`${name} does not fit the context window, so its middle was cut.`);
  return `${ends}`.trimEnd();
}
