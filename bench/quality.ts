/**
 * Measures search on a git repository's own history: `deno run -A bench/quality.ts REPO`.
 * An older commit is searched for the subject of each later one, whose changed files are the answer.
 */
import { openIndex } from "../rag.ts";
import { languageOf } from "../src/rag/languages.ts";

/** Enough commits to give some dozens of queries, and few enough that the code is still alike. */
const LATER_COMMITS = 300;
const MAX_CHANGED_FILES = 3;
const MIN_WORDS = 3;
const HITS = 50;
const CUTOFF = 10;
/** Not the ranking's own pattern, so that tuning that cannot change the questions. */
const TEST_PATH = /(^|[/_.-])(tests?|specs?)[/_.-]|Tests?\./;

interface Question {
  text: string;
  relevant: string[];
}

function run(cwd: string, program: string, ...args: string[]): string {
  const { code, stdout, stderr } = new Deno.Command(program, { args, cwd }).outputSync();
  const foundNothing = program === "rg" && code === 1;
  if (code !== 0 && !foundNothing) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

const linesOf = (text: string): string[] => text.split("\n").filter(Boolean);

function questionsSince(repo: string, base: string): Question[] {
  const git = (...args: string[]): string => run(repo, "git", "-c", "core.quotePath=off", ...args);
  const existing = new Set(linesOf(git("ls-tree", "-r", "--name-only", base)));
  const log = git("log", "--no-merges", "--name-only", "--format=%x00%s", `${base}..HEAD`);
  return log.split("\0").slice(1).map((commit) => {
    const [text, ...changed] = commit.split("\n");
    return { text, relevant: changed.filter((path) => languageOf(path) && !TEST_PATH.test(path)) };
  }).filter(({ text, relevant }) =>
    text.split(" ").length >= MIN_WORDS && relevant.length > 0 &&
    relevant.length <= MAX_CHANGED_FILES && relevant.every((path) => existing.has(path))
  );
}

/** The files with any of the longer words of `text`, those with the most matches first. */
function ripgrep(folder: string, text: string): string[] {
  const patterns = (text.match(/\w{3,}/g) ?? []).flatMap((word) => ["-e", word]);
  if (patterns.length === 0) return [];
  const counts = run(folder, "rg", "--no-config", "-i", "--count-matches", "-0", ...patterns, ".");
  return linesOf(counts).sort().map((line) => line.slice("./".length).split("\0"))
    .sort((a, b) => Number(b[1]) - Number(a[1])).map(([path]) => path);
}

function ndcg(paths: string[], relevant: string[]): number {
  const gain = (ranking: string[]): number =>
    [...new Set(ranking)].slice(0, CUTOFF)
      .reduce((sum, path, rank) => sum + Number(relevant.includes(path)) / Math.log2(rank + 2), 0);
  return gain(paths) / gain(relevant);
}

async function measure(repo: string, folder: string): Promise<void> {
  const commits = linesOf(run(repo, "git", "rev-list", "--first-parent", "HEAD"));
  const base = commits[Math.min(LATER_COMMITS, commits.length >> 1)];
  const questions = questionsSince(repo, base);
  if (questions.length === 0) throw new Error(`${repo} has no commits that make a query.`);
  run(repo, "git", "archive", "--output", `${folder}/tree.tar`, base);
  run(folder, "tar", "-xf", "tree.tar");
  Deno.removeSync(`${folder}/tree.tar`);

  const index = openIndex(folder);
  const totals = { ibid: 0, ripgrep: 0 };
  for (const { text, relevant } of questions) {
    const hits = await index.search(text, { limit: HITS });
    totals.ibid += ndcg(hits.map((hit) => hit.path), relevant);
    totals.ripgrep += ndcg(ripgrep(folder, text), relevant);
  }
  console.log(`${questions.length} commit subjects, searched at ${base.slice(0, 10)}`);
  for (const [name, total] of Object.entries(totals)) {
    console.log(`${name.padEnd(8)} NDCG@${CUTOFF} ${(total / questions.length).toFixed(3)}`);
  }
}

if (Deno.args.length !== 1) {
  console.error("Usage: deno run -A bench/quality.ts REPO");
  Deno.exit(2);
}
const folder = Deno.makeTempDirSync({ prefix: "ibid-quality-" });
try {
  await measure(Deno.args[0], folder);
} finally {
  Deno.removeSync(folder, { recursive: true });
}
