/** Times whole processes. They take turns, so that a busy moment slows them alike. */
import type { Repo } from "../testing/fixtures.ts";
import { ALL, commandLine } from "../testing/run.ts";

export interface Subject extends Deno.CommandOptions {
  program: string;
  /** Runs before each timing, and is not counted. */
  prepare?: () => unknown;
}

export interface Cost {
  ms: number;
  /** User and system time, which a busy machine changes less. */
  cpu: number;
  mib: number;
}

export const CHECKOUT = `${import.meta.dirname}/..`;

/** Runs a checkout's `deno task install` into `folder`, and returns the path of the command. */
export function install(checkout: string, folder: string): string {
  const options = { args: ["task", "install"], cwd: checkout, env: { DENO_INSTALL_ROOT: folder } };
  const { success, stderr } = new Deno.Command(Deno.execPath(), options).outputSync();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return `${folder}/bin/ibid`;
}

/** Runs `program` in `repo`, with an environment that holds none of the user's settings. */
export function runIn(repo: Repo, program: string, args: string[]): Subject {
  const options = commandLine(repo, []);
  return { ...options, program, args, env: { ...options.env, PATH: Deno.env.get("PATH")! } };
}

/** Runs this checkout's source, which starts more slowly than the installed command. */
export function ibidIn(repo: Repo, args: string[], allow = ALL): Subject {
  return runIn(repo, Deno.execPath(), commandLine(repo, args, { allow }).args!);
}

/** The median of `rounds` runs of each, after one that warms the caches. Needs GNU time. */
export async function race<Name extends string>(
  subjects: Record<Name, Subject>,
  rounds: number,
): Promise<Record<Name, Cost>> {
  const entries = Object.entries<Subject>(subjects);
  const runs: Cost[][] = entries.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [at, [, subject]] of entries.entries()) runs[at].push(await once(subject));
  }
  return Object.fromEntries(entries.map(([name], at) => {
    const costs = runs[at].slice(1);
    return [name, {
      ms: median(costs.map(({ ms }) => ms)),
      cpu: median(costs.map(({ cpu }) => cpu)),
      mib: median(costs.map(({ mib }) => mib)),
    }];
  })) as Record<Name, Cost>;
}

export async function once({ program, args = [], prepare, ...options }: Subject): Promise<Cost> {
  await prepare?.();
  // GNU time gives the memory. Bash gives the times, because it counts single milliseconds.
  const script = 'TIMEFORMAT="%3R %3U %3S"; time /usr/bin/time -f %M "$@"';
  const timed = { ...options, args: ["-c", script, "-", program, ...args], stdin: "null" as const };
  const { success, stderr } = await new Deno.Command("bash", timed).output();
  const said = new TextDecoder().decode(stderr).trim();
  if (!success) throw new Error(`${program} ${args.join(" ")} failed: ${said}`);
  const [kib, real, user, system] = said.split(/\s/).slice(-4).map(Number);
  return { ms: 1000 * real, cpu: 1000 * (user + system), mib: kib / 1024 };
}

export async function timeOf(action: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await action();
  return performance.now() - started;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function report(measure: string, cost: Cost, peer: Cost): void {
  const compare = (key: keyof Cost, unit: string): string =>
    `${cost[key].toFixed(0)} / ${peer[key].toFixed(0)} ${unit} = ${
      (cost[key] / peer[key]).toFixed(2)
    }×`;
  const columns = [compare("ms", "ms"), compare("cpu", "ms of CPU"), compare("mib", "MiB")];
  console.log(measure.padEnd(40) + columns.map((column) => column.padEnd(34)).join("").trimEnd());
}
