/** Times whole processes. Rivals take turns, so that a busy moment slows them alike. */
import type { Repo } from "../testing/fixtures.ts";
import { ALL, commandLine } from "../testing/run.ts";

export interface Subject extends Deno.CommandOptions {
  program: string;
  /** Runs before each timing, and is not counted. */
  prepare?: () => unknown;
}

export interface Cost {
  ms: number;
  mib: number;
}

export function ibidIn(repo: Repo, args: string[], allow = ALL): Subject {
  const subject = { program: Deno.execPath(), ...commandLine(repo, args, { allow }) };
  return { ...subject, env: { ...subject.env, PATH: Deno.env.get("PATH")! } };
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
      mib: median(costs.map(({ mib }) => mib)),
    }];
  })) as Record<Name, Cost>;
}

export async function once({ program, args = [], prepare, ...options }: Subject): Promise<Cost> {
  await prepare?.();
  const timed = { ...options, args: ["-f", "%M", program, ...args], stdin: "null" as const };
  const started = performance.now();
  const { success, stderr } = await new Deno.Command("/usr/bin/time", timed).output();
  const ms = performance.now() - started;
  const said = new TextDecoder().decode(stderr).trim();
  if (!success) throw new Error(`${program} ${args.join(" ")} failed: ${said}`);
  return { ms, mib: Number(said.split("\n").at(-1)) / 1024 };
}

export async function timeOf(action: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await action();
  return performance.now() - started;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function report(measure: string, cost: Cost, peer?: Cost): void {
  const ratio = peer
    ? `  ${(cost.ms / peer.ms).toFixed(2)}× of ${peer.ms.toFixed(0)} ms, ${peer.mib.toFixed(0)} MiB`
    : "";
  console.log(
    `${measure.padEnd(44)}${cost.ms.toFixed(0).padStart(6)} ms ${
      cost.mib.toFixed(0).padStart(5)
    } MiB${ratio}`,
  );
}
