/** Reviews a change that is too large for one request: part by part, and then joins the findings. */
import { answerQuestion, checkCitations } from "../../agent.ts";
import joinPrompt from "../../prompts/review_join.md" with { type: "text" };
import partPrompt from "../../prompts/review_part.md" with { type: "text" };
import type { Answer, Events } from "../agent/events.ts";
import type { AgentOptions } from "../agent/run.ts";
import { formatPart, type Piece } from "../git/parts.ts";
import { Failure } from "../system/errors.ts";
import { byteLength } from "../system/limits.ts";
import { count, fill, someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";

const MAX_PATHS_NAMED = 40;

export interface PartedChange {
  parts: Piece[][];
  /** What is shown with every part, such as the commit's message. */
  background: string[];
  /** The bytes that one part may take. */
  room: number;
}

export async function* runReview(
  prompt: string,
  options: AgentOptions,
  { parts, background, room }: PartedChange,
): Events<Answer> {
  const { transcript = [] } = options;
  const all = pathsOf(parts.flat());
  yield {
    type: "notice",
    message: `Reviewing ${count(all.length, "file")} in ${parts.length} parts. That takes ` +
      `${parts.length + 1} requests, or more if the model reads further.`,
  };
  const guide = transcript.filter(({ role }) => role === "material");
  const reports: Answer[] = [];
  const failures: string[] = [];
  for (const [at, part] of parts.entries()) {
    const title = `Part ${at + 1} of ${parts.length}`;
    yield { type: "notice", message: `${title}: ${someOf(pathsOf(part))}` };
    const place = fill(partPrompt, { title, paths: someOf(all, MAX_PATHS_NAMED) });
    const material = [...background, formatPart(part)].join("\n\n");
    try {
      const ofPart = { ...options, material, transcript: [...guide] };
      reports.push(yield* answerQuestion(`${prompt}\n\n${place}`, ofPart));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      failures.push(`${title} was not reviewed: ${pathsOf(part).join(", ")}.`);
      warn(`${failures.at(-1)} ${error.message}`);
    }
  }
  if (failures.length > 0) {
    yield { type: "tasks", tasks: failures.map((title) => ({ title, status: "failed" })) };
  }
  if (reports.length === 0) throw new Failure("No part of the change could be reviewed.");

  const findings = yield* joined(reports.map(({ text }) => text).join("\n\n"), options, room);
  const text = [findings, ...failures].join("\n\n");
  const isCutShort = failures.length > 0 || reports.some((report) => report.isCutShort);
  return { text, ...await checkCitations(text, options), isCutShort };
}

/** The findings as one list, or as they are if the model cannot join them. */
async function* joined(findings: string, options: AgentOptions, room: number): Events<string> {
  try {
    if (byteLength(findings) > room) throw new Failure("They do not fit the context window.");
    const alone = { ...options, material: findings, tools: [], transcript: [] };
    const { text, isCutShort } = yield* answerQuestion(fill(joinPrompt), alone);
    if (isCutShort) throw new Failure("The model's list was cut short.");
    return text;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    warn(`The findings are listed part by part, and not as one list. ${error.message}`);
    return findings;
  }
}

function pathsOf(pieces: Piece[]): string[] {
  return [...new Set(pieces.map(({ path }) => path || "the text around the diff"))];
}
