/**
 * Scores answers and their check on question sets such as those in `questions/`.
 *
 *     deno run -A bench/answers.ts [--base-url URL] [--config FILE] TREES SET.json...
 *
 * TREES has a checkout for each set, named `OWNER+NAME-COMMIT` with ten digits of the commit.
 * With a URL, a real model answers the questions that have one value for an answer.
 * FILE has settings in YAML, such as `embedding`. With it, only the answers with no model are scored.
 */
import { parseArgs } from "@std/cli/parse-args";
import { parse } from "@std/yaml/parse";
import { connect } from "../agent.ts";
import { type CodeIndex, openIndex } from "../rag.ts";
import { hasFailed, type Reference } from "../src/citations/references.ts";
import { Seen } from "../src/citations/seen.ts";
import { Conversation } from "../src/conversation/conversation.ts";
import type { TurnResult } from "../src/conversation/result.ts";
import type { Settings } from "../src/settings/shape.ts";
import { Failure } from "../src/system/errors.ts";
import { call, ModelServer } from "../testing/model_server.ts";

interface Question {
  q: string;
  kind: string;
  /** A pattern that a right answer matches. */
  answer?: string;
  /** The answer rests on one span from each group. */
  evidence: { path: string; first: number; last: number }[][];
  /** A true answer, one with a wrong fact, and one that cites other lines. */
  true?: string;
  false: string;
  false_kind: string;
  misplaced: string;
}

type Scores = Record<string, boolean | number>;
type LineTest = (path: string, line: number, text: string) => boolean;

const CITATION = /([\w@+./-]+):(\d+)(?:-(\d+))?/g;
/** A span counts as shown with half of its lines, or with this many. */
const ENOUGH_LINES = 5;
/** The scripted model reads this many lines around each one that it will cite. */
const MARGIN = 20;

async function ask(index: CodeIndex, q: string, model?: Partial<Settings>): Promise<TurnResult> {
  const conversation = new Conversation(index);
  const events = await Array.fromAsync(conversation.ask(q, { model: model && connect(model) }));
  return events.findLast((event) => event.type === "done")!.result;
}

function covers(index: CodeIndex, { evidence }: Question, isShown: LineTest): boolean {
  return evidence.every((spans) =>
    spans.some(({ path, first, last }) => {
      const shown = index.workspace.readText(path).split(/\r?\n/).slice(first - 1, last)
        .flatMap((text, at) => text.trim() ? isShown(path, first + at, text) : []);
      return shown.filter(Boolean).length >= Math.min(shown.length / 2, ENOUGH_LINES);
    })
  );
}

function citedBy(references: Reference[]): LineTest {
  return (path, line) =>
    references.some((one) => one.path === path && one.start_line <= line && line <= one.end_line);
}

const isSupported = ({ support }: Reference): boolean => support === "supported";

async function scoreEvidence(index: CodeIndex, question: Question): Promise<Scores> {
  const start = performance.now();
  const { references } = await ask(index, question.q);
  return {
    "no model: seconds": (performance.now() - start) / 1000,
    "no model: has the evidence": covers(index, question, citedBy(references)),
    "no model: lines": references.reduce((sum, one) => sum + one.end_line - one.start_line + 1, 0),
  };
}

async function scoreRequest(index: CodeIndex, question: Question): Promise<Scores> {
  await using server = new ModelServer(["No."]);
  await ask(index, question.q, { base_url: server.url, model: "scripted" });
  const { messages } = server.requests[0];
  const sent = messages.map(({ content }: { content: string }) => content).join("\n");
  const seen = new Seen();
  seen.record([{ role: "material", content: sent }]);
  return {
    "first request: has the evidence": covers(index, question, (...line) => seen.has(...line)),
    "first request: kB": new Blob([sent]).size / 1000,
  };
}

async function scoreClaims(index: CodeIndex, question: Question): Promise<Scores> {
  async function checked(answer: string): Promise<Reference[]> {
    const reads = [...answer.matchAll(CITATION)].map(([, path, first, last = first]) => {
      const range = { start_line: Math.max(1, +first - MARGIN), end_line: +last + MARGIN };
      return ["read_file", { path, ...range }] as [string, object];
    });
    await using server = new ModelServer([call(...reads), answer]);
    return (await ask(index, question.q, { base_url: server.url, model: "scripted" })).references;
  }
  if (!question.true) return {};
  const sound = await checked(question.true);
  const untrue = await checked(question.false);
  const misplaced = await checked(question.misplaced);
  const wrong = question.false_kind === "meaning" ? "reversed meaning" : "wrong fact";
  return {
    "true answer: not failed": !sound.some(hasFailed),
    "true answer: wholly supported": sound.length > 0 && sound.every(isSupported),
    [`${wrong}: not supported`]: !untrue.every(isSupported),
    [`${wrong}: failed`]: untrue.some(hasFailed),
    "misplaced citation: not supported": !misplaced.every(isSupported),
    "misplaced citation: failed": misplaced.some(hasFailed),
  };
}

async function scoreModel(index: CodeIndex, question: Question, url: string): Promise<Scores> {
  if (question.kind !== "value" || !question.answer) return {};
  const model = { provider: "llamacpp", base_url: url };
  const { answer, references } = await ask(index, question.q, model).catch((error) => {
    if (!(error instanceof Failure)) throw error;
    return { answer: "", references: [] };
  });
  console.error(JSON.stringify({ question: question.q, answer, references }));
  // A pattern may start with its flags, as in `(?i)`, which JavaScript takes apart from it.
  const [, flags, pattern] = question.answer.match(/^(?:\(\?([ims]+)\))?(.*)/s)!;
  const isRight = new RegExp(pattern, flags).test(answer.replace(CITATION, ""));
  const supported = references.filter(isSupported);
  return {
    "right": isRight,
    "right, with the evidence supported": isRight && covers(index, question, citedBy(supported)),
    "wrong, with a supported citation": !isRight && supported.length > 0,
  };
}

const { _: [trees, ...sets], "base-url": url, config } = parseArgs(Deno.args, {
  string: ["_", "base-url", "config"],
});
const settings = config ? parse(Deno.readTextFileSync(config)) : {};
const scorers = config ? [scoreEvidence] : [scoreEvidence, scoreRequest, scoreClaims];
const scores: [string, boolean | number][] = [];
for (const set of sets) {
  const { repo, commit, questions } = JSON.parse(Deno.readTextFileSync(set));
  const index = openIndex(`${trees}/${repo.replace("/", "+")}-${commit.slice(0, 10)}`, settings);
  await index.build({});
  for (const question of questions) {
    for (const score of url ? [scoreModel] : scorers) {
      scores.push(...Object.entries(await score(index, question, url)));
    }
  }
}
for (const [name, group] of Map.groupBy(scores, ([name]) => name)) {
  const mean = group.reduce((sum, [, value]) => sum + Number(value), 0) / group.length;
  console.log(`${name.padEnd(34)}${mean.toFixed(2).padStart(6)} of ${group.length}`);
}
