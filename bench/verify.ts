/**
 * `verify` on a document whose citations have all moved, and how many git processes that takes.
 *
 *     deno run -A bench/verify.ts
 */
import { Repo } from "../testing/fixtures.ts";
import { ibidIn, median, timeOf } from "./measure.ts";

const FILES = 10;
const ROUNDS = 3;

for (const total of [100, 1000]) {
  using repo = new Repo();
  const lines = Array.from({ length: total / FILES }, (_, at) => at + 1);
  const files = Array.from({ length: FILES }, (_, at) => at);
  const writeCode = (head: string): void =>
    files.forEach((file) => {
      const code = lines.map((line) => `export function step${file}x${line}() {}\n`);
      repo.write({ [`part${file}.ts`]: head + code.join("") });
    });
  const sentences = files.flatMap((file) =>
    lines.map((line) => `- \`step${file}x${line}\` is a step (part${file}.ts:${line}).\n`)
  );
  repo.write({ "guide.md": sentences.join("") });
  writeCode("");
  repo.git("init");
  repo.git("add", ".");
  repo.git("commit", "-m", "Add the steps");
  writeCode("// A new first line.\n");
  repo.git("commit", "-am", "Move the steps");

  const { program, env, ...options } = ibidIn(repo, ["verify", "guide.md", "--json"]);
  const trace = `${repo.base}/trace`;
  const command = new Deno.Command(program, {
    ...options,
    env: { ...env, GIT_TRACE: trace },
    stdin: "null",
  });
  const { references } = JSON.parse(new TextDecoder().decode((await command.output()).stdout));
  const moved = references.filter(({ reason = "" }) => reason.includes("moved")).length;
  const processes = Deno.readTextFileSync(trace).split("built-in: git").length - 1;
  const times: number[] = [];
  while (times.length < ROUNDS) times.push(await timeOf(() => command.output()));
  const ms = median(times).toFixed(0);
  console.log(`${total} citations, ${moved} found moved: ${ms} ms, ${processes} git processes`);
}
