/**
 * Puts labelled questions to a real model, and reports how well its answers cite.
 *
 *     deno run -A bench/answers.ts QUESTIONS.json [FLAGS FOR IBID]
 *
 * The file holds `[{ "folder", "question", "relevant": [paths] }]`.
 */
import type { TurnResult } from "../agent/events.ts";

interface Question {
  folder: string;
  question: string;
  relevant: string[];
}

const [file, ...flags] = Deno.args;
const questions: Question[] = JSON.parse(Deno.readTextFileSync(file));
const main = import.meta.resolve("../main.ts");
const results: (TurnResult & { isRelevant: boolean })[] = [];

for (const { folder, question, relevant } of questions) {
  const grants = ["--allow-read", "--allow-env", "--allow-net"];
  const args = ["run", ...grants, main, "ask", question, "-C", folder, "--json", ...flags];
  const run = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
  if (!run.success) continue;
  const result: TurnResult = JSON.parse(new TextDecoder().decode(run.stdout));
  const isRelevant = result.references.some(({ path }) => relevant.includes(path));
  results.push({ ...result, isRelevant });
  console.error(JSON.stringify({ question, isRelevant, ...result }));
}

const cited = results.flatMap(({ references }) => references);
const mean = (of: (result: TurnResult) => number): string =>
  (results.reduce((sum, result) => sum + of(result), 0) / results.length).toFixed(1);
console.table({
  "answered": `${results.length} of ${questions.length}`,
  "cite a relevant file": results.filter(({ isRelevant }) => isRelevant).length,
  "citations verified": `${
    cited.filter(({ status }) => status === "verified").length
  } of ${cited.length}`,
  "steps per answer": mean(({ steps }) => steps),
  "tokens per answer": mean(({ usage }) => usage.total_tokens),
});
