/**
 * Scores a real model's edits on task sets such as those in `edits/`, which are the default.
 *
 *     deno run -A bench/edits.ts [--base-url URL] [--aider PROGRAM] [--seconds N] TREES [SET.json...]
 *
 * TREES has a checkout for each set, named `OWNER+NAME-COMMIT` with ten digits of the commit.
 * With PROGRAM, aider takes each task right after ibid, and is told the file. Each has N seconds.
 * With no URL, the tasks are checked: each solution must count as done, and the start must not.
 */
import { parseArgs } from "@std/cli/parse-args";
import { cpSync } from "node:fs";
import { Repo } from "../testing/fixtures.ts";
import { ibidIn, type Subject } from "./measure.ts";

interface Task {
  task: string;
  /** The one source file that should change. */
  path: string;
  /** Patterns that the file must match afterwards, and must not. */
  has: string[];
  lacks: string[];
  /** How many lines of code may be removed or replaced. */
  removes: number;
  /** One right answer, as texts and their replacements. */
  solution: [string, string][];
}

type Outcome = "done" | "wrong" | "unchanged";
type Exit = number | "timeout";
type Agent = (repo: Repo, task: Task) => Exit | Promise<Exit>;

/** Docs, tests and the agents' own files, which may change freely. */
const ASIDE = /^\.(ibid|aider|gitignore$)|^(docs|tests?|CHANGES)\/|_test\.go$|\.(md|rst)$/;
const REMOVED_CODE = /^-(?!--|\s*(#(?!\[)|\/\/|\/\*|\*(\s|\/|$)|$))/;
/** Each reads the source from its input, and fails on a syntax error. */
const PARSERS: Record<string, string[]> = {
  go: ["gofmt", "-e"],
  js: ["node", "--check"],
  py: ["python3", "-c", "import ast, sys; ast.parse(sys.stdin.read())"],
  rb: ["ruby", "-c"],
  rs: ["rustfmt", "--edition", "2021"],
};

const { _: [trees, ...named], "base-url": url, aider: aiderPath, seconds: limit } = parseArgs(
  Deno.args,
  { string: ["_", "base-url", "aider", "seconds"], default: { seconds: "240" } },
);

async function parses(path: string, text: string): Promise<boolean> {
  const [program, ...args] = PARSERS[path.split(".").at(-1)!];
  try {
    const child = new Deno.Command(program, {
      args,
      stdin: "piped",
      stdout: "null",
      stderr: "null",
    })
      .spawn();
    await new Blob([text]).stream().pipeTo(child.stdin);
    return (await child.status).success;
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
    console.error(`${program} is missing, so the syntax of ${path} is not checked`);
    return true;
  }
}

function diff(repo: Repo, ...args: string[]): string {
  return repo.git("diff", "--cached", "--no-renames", "--ignore-all-space", ...args);
}

function fits(text: string, { has, lacks }: Task): boolean {
  const matches = (pattern: string): boolean => new RegExp(pattern).test(text);
  return has.every(matches) && !lacks.some(matches);
}

/** Done means that only the task's file changed, and it parses, fits, and lost no other code. */
async function judge(repo: Repo, task: Task): Promise<Outcome> {
  repo.git("add", "--all");
  const changed = diff(repo, "--numstat").split("\n").map((row) => row.split("\t")[2])
    .filter((path) => path && !ASIDE.test(path));
  if (changed.length === 0) return "unchanged";
  if (changed.some((path) => path !== task.path) || !repo.has(task.path)) return "wrong";
  const removed = diff(repo, "--", task.path).split("\n").filter((line) => REMOVED_CODE.test(line));
  const text = repo.read(task.path);
  const isDone = removed.length <= task.removes && fits(text, task) &&
    await parses(task.path, text);
  return isDone ? "done" : "wrong";
}

async function run({ program, ...options }: Subject): Promise<Exit> {
  const signal = AbortSignal.timeout(Number(limit) * 1000);
  const quiet = { stdin: "null", stdout: "null", stderr: "null" } as const;
  const { code } = await new Deno.Command(program, { ...options, ...quiet, signal }).spawn().status;
  return signal.aborted ? "timeout" : code;
}

/** A server goes on with a request that timed out, and that must not count against the next agent. */
async function waitUntilIdle(): Promise<void> {
  const body = JSON.stringify({ messages: [{ role: "user", content: "Hi" }], max_tokens: 1 });
  await (await fetch(`${url}/chat/completions`, { method: "POST", body })).text();
}

const ibid: Agent = (repo, { task }) => {
  const config = `${repo.base}/ibid.yaml`;
  Deno.writeTextFileSync(config, "temperature: 0\n");
  const model = ["--provider", "llamacpp", "--base-url", url!, "--config", config];
  return run(ibidIn(repo, ["edit", task, "--yes", ...model]));
};

/** aider's own temperature is 0. */
const aider: Agent = (repo, { task, path }) => {
  // llama.cpp takes any name. Without facts about the model, aider would look for them online.
  const [model, facts] = ["openai/local", `${repo.base}/models.json`];
  const about = { litellm_provider: "openai", mode: "chat", max_input_tokens: 8192 };
  Deno.writeTextFileSync(facts, JSON.stringify({ [model]: about }));
  const flags = `--yes-always --no-auto-commits --no-auto-lint --map-tokens 0 --no-check-update
    --analytics-disable --no-show-model-warnings --no-show-release-notes --no-detect-urls
    --no-suggest-shell-commands --no-gitignore --openai-api-key none`.split(/\s+/);
  const server = ["--model", model, "--model-metadata-file", facts, "--openai-api-base", url!];
  return run({
    program: aiderPath!.includes("/") ? Deno.realPathSync(aiderPath!) : aiderPath!,
    args: [...flags, ...server, "--message", task, path],
    cwd: repo.root,
    clearEnv: true,
    env: {
      PATH: Deno.env.get("PATH")!,
      HOME: `${repo.base}/home`,
      LITELLM_LOCAL_MODEL_COST_MAP: "True",
      // After an error, `--yes-always` would open a page of help.
      BROWSER: "true",
    },
  });
};

/** Fails if the file fits the task's patterns before any change. */
const solution: Agent = (repo, task) => {
  const start = repo.read(task.path);
  const solved = task.solution.reduce((text, [old, next]) => text.split(old).join(next), start);
  repo.write({ [task.path]: solved });
  return Number(fits(start, task));
};

const agents: Record<string, Agent> = url ? { ibid, ...aiderPath && { aider } } : { solution };
const folder = `${import.meta.dirname}/edits`;
const sets = named.length
  ? named
  : Array.from(Deno.readDirSync(folder), ({ name }) => `${folder}/${name}`).sort();
const rows: { name: string; outcome: Outcome; exit: Exit; seconds: number }[] = [];
for (const set of sets) {
  const { repo: source, commit, tasks } = JSON.parse(Deno.readTextFileSync(set));
  using repo = new Repo();
  Deno.mkdirSync(`${repo.base}/home`);
  cpSync(`${trees}/${source.replace("/", "+")}-${commit.slice(0, 10)}`, repo.root, {
    recursive: true,
    verbatimSymlinks: true,
    filter: (path) => !/\/\.(git|ibid)$/.test(path),
  });
  repo.git("init");
  repo.git("add", "--all", "--force");
  repo.git("commit", "--message", "Start");
  for (const task of tasks) {
    for (const [name, agent] of Object.entries(agents)) {
      if (url) await waitUntilIdle();
      const started = performance.now();
      const exit = await agent(repo, task);
      const seconds = (performance.now() - started) / 1000;
      const outcome = await judge(repo, task);
      rows.push({ name, outcome, exit, seconds });
      const ending = `exit ${String(exit).padEnd(7)}${seconds.toFixed(0).padStart(4)} s`;
      console.log(`${name.padEnd(9)}${outcome.padEnd(10)}${ending}  ${task.task}`);
      if (outcome === "wrong") console.log(diff(repo, "--", ":!.aider*", ":!.ibid"));
      repo.git("reset", "--hard");
      repo.git("clean", "-fdx");
    }
  }
}

const times = Object.keys(agents).map((name) => {
  const own = rows.filter((row) => row.name === name);
  const all = (outcome: Outcome) => own.filter((row) => row.outcome === outcome);
  const silent = all("unchanged").filter(({ exit }) => exit === 0);
  const seconds = own.reduce((sum, row) => sum + row.seconds, 0);
  console.log(
    `${name}: ${all("done").length} of ${own.length} done, ${all("wrong").length} wrong, ` +
      `${all("unchanged").length} unchanged (${silent.length} with exit 0), ${
        seconds.toFixed(0)
      } s`,
  );
  return seconds;
});
if (times.length > 1) console.log(`ibid took ${(times[0] / times[1]).toFixed(2)}× of aider's time`);
if (!url && rows.some(({ outcome, exit }) => outcome !== "done" || exit !== 0)) Deno.exit(1);
