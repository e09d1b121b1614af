/** Runs another program: with no shell, no keys, no input, and a time limit. */
import { secretsOf } from "../model/endpoint.ts";
import type { Settings } from "../settings/shape.ts";
import { attempt, messageOf, Unavailable } from "./errors.ts";
import { granted } from "./system.ts";

/** How long a program may take to end once it is told to, and its pipes to close once it has. */
const GRACE_MS = 1000;
const ENDING_SIGNALS = { SIGTERM: 143, SIGHUP: 129 } as const;

export interface ProgramOptions {
  cwd: string;
  seconds: number;
  settings: Settings;
  signal?: AbortSignal;
  /** Variables to set, besides those that it inherits. */
  env?: Record<string, string>;
  /** Whether the programs that it starts end with it. The terminal's Ctrl-C then misses them all. */
  asGroup?: boolean;
  onOutput(text: string, stream: "stdout" | "stderr"): void;
}

export function mayRun(program: string): boolean {
  return attempt(() => granted({ name: "run", command: program })) ?? false;
}

/** Deno signals a process group only under an `--allow-run` that lists no programs. */
export function canEndGroups(): boolean {
  return Deno.build.os !== "windows" && granted({ name: "run" });
}

/** Returns the exit code, or undefined if the time ran out. */
export async function runProgram(
  [program, ...args]: string[],
  { cwd, seconds, settings, signal, env, asGroup, onOutput }: ProgramOptions,
): Promise<number | undefined> {
  signal?.throwIfAborted();
  const detached = asGroup && canEndGroups();
  const { clearEnv, env: inherited } = environment(settings);
  const child = spawn(program, { args, cwd, detached, clearEnv, env: { ...inherited, ...env } });
  const send = (name: Deno.Signal): void =>
    void attempt(() => detached ? Deno.kill(-child.pid, name) : child.kill(name));
  using cleanUp = new DisposableStack();
  const after = (ms: number, action: () => void): void =>
    void cleanUp.adopt(setTimeout(action, ms), clearTimeout);
  const end = (): void => {
    send("SIGTERM");
    after(GRACE_MS, () => send("SIGKILL"));
  };

  let timedOut = false;
  after(seconds * 1000, () => {
    timedOut = true;
    end();
  });
  signal?.addEventListener("abort", end);
  cleanUp.defer(() => signal?.removeEventListener("abort", end));
  for (const [name, code] of detached ? Object.entries(ENDING_SIGNALS) : []) {
    const leave = (): void => {
      send("SIGKILL");
      Deno.exit(code);
    };
    Deno.addSignalListener(name as Deno.Signal, leave);
    cleanUp.defer(() => Deno.removeSignalListener(name as Deno.Signal, leave));
  }

  const closing = new AbortController();
  const reading = Promise.allSettled((["stdout", "stderr"] as const).map((stream) => {
    const sink = new WritableStream<string>({ write: (text) => onOutput(text, stream) });
    return child[stream].pipeThrough(new TextDecoderStream()).pipeTo(sink, closing);
  }));
  const { code } = await child.status;
  // What it left in the background would live on, and hold the pipes open.
  send("SIGKILL");
  after(GRACE_MS, () => closing.abort());
  await reading;
  signal?.throwIfAborted();
  return timedOut ? undefined : code;
}

function spawn(program: string, options: Deno.CommandOptions): Deno.ChildProcess {
  if (!mayRun(program)) throw new Unavailable(`Run Deno with --allow-run=${program}.`);
  try {
    const streams = { stdin: "null", stdout: "piped", stderr: "piped" } as const;
    return new Deno.Command(program, { ...options, ...streams }).spawn();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) {
      throw new Unavailable(`${program} is not installed.`);
    }
    const advice = error instanceof Deno.errors.NotCapable ? " Or run Deno with --allow-env." : "";
    throw new Unavailable(`Cannot start ${program}: ${messageOf(error)}${advice}`);
  }
}

function environment({ providers, api_key, headers, embedding }: Settings): Deno.CommandOptions {
  const names = ["IBID_API_KEY", ...Object.values(providers).flatMap((row) => row.key_env ?? [])];
  // A scoped --allow-run refuses to pass on the variables that load code into a program.
  const loadsCode = (name: string): boolean =>
    /^(LD|DYLD)_/.test(name) && !granted({ name: "run" });
  // What cannot be read cannot be filtered, but it can be blanked.
  if (!granted({ name: "env" })) {
    return { env: Object.fromEntries(names.map((name) => [name, ""])) };
  }
  const keys = [api_key, embedding?.api_key, ...names.map((name) => Deno.env.get(name))];
  keys.push(...[{ headers: headers ?? {} }, ...Object.values(providers)].flatMap(secretsOf));
  const kept = Object.entries(Deno.env.toObject()).filter(([name, value]) => {
    return !names.includes(name) && !(value && keys.includes(value)) && !loadsCode(name);
  });
  return { clearEnv: true, env: Object.fromEntries(kept) };
}
