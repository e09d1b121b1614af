/** Runs another program: with no shell, no keys, no input, and a time limit. */
import { attempt, Failure, messageOf, Unavailable } from "./errors.ts";
import { granted, mayRun } from "./permissions.ts";

/** How long a program may take to end once it is told to, and its pipes to close once it has. */
const GRACE_MS = 1000;
const ENDING_SIGNALS = [["SIGTERM", 143], ["SIGHUP", 129]] as const;

/** The variables that may hold a key, and the keys that are known from elsewhere. */
export interface Keys {
  variables: string[];
  values: string[];
}

export interface ProgramOptions {
  cwd: string;
  seconds: number;
  /** What the program must not find in its environment. */
  keys: Keys;
  signal?: AbortSignal;
  /** Variables to set, besides those that it inherits. */
  env?: Record<string, string>;
  /** Whether the programs that it starts end with it. The terminal's Ctrl-C then misses them all. */
  asGroup?: boolean;
  onOutput(text: string, stream: "stdout" | "stderr"): void;
}

/** Deno signals a process group only under an `--allow-run` that lists no programs. */
export function canEndGroups(): boolean {
  return Deno.build.os !== "windows" && granted({ name: "run" });
}

/** Returns the exit code, or undefined if the time ran out. */
export async function runProgram(
  [program, ...args]: string[],
  { cwd, seconds, keys, signal, env, asGroup, onOutput }: ProgramOptions,
): Promise<number | undefined> {
  signal?.throwIfAborted();
  const detached = asGroup && canEndGroups();
  const { clearEnv, env: inherited } = environment(keys);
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
  if (detached) cleanUp.use(beforeEnding(() => send("SIGKILL")));

  const closing = new AbortController();
  const reading = Promise.allSettled((["stdout", "stderr"] as const).map((stream) => {
    const sink = new WritableStream<string>({ write: (text) => onOutput(text, stream) });
    return child[stream].pipeThrough(new TextDecoderStream()).pipeTo(sink, closing);
  }));
  const { code } = await child.status;
  // End the programs that it left in the background, which would hold the pipes open.
  send("SIGKILL");
  after(GRACE_MS, () => closing.abort());
  await reading;
  signal?.throwIfAborted();
  return timedOut ? undefined : code;
}

/** As `runProgram`, but it collects the output. Past `limit` characters, it throws `tooMuch`. */
export async function outputOf(
  words: string[],
  options: Omit<ProgramOptions, "onOutput"> & { limit: number; tooMuch: string },
): Promise<{ code?: number; stdout: string; stderr: string }> {
  const output = { stdout: "", stderr: "" };
  const flood = new AbortController();
  const code = await runProgram(words, {
    ...options,
    signal: AbortSignal.any([flood.signal, options.signal ?? flood.signal]),
    onOutput(text, stream): void {
      if (output[stream].length <= options.limit) output[stream] += text;
      if (output[stream].length > options.limit) flood.abort(new Failure(options.tooMuch));
    },
  });
  return { code, ...output };
}

/** Until the result is disposed of, a signal that ends ibid runs `cleanUp` first. */
export function beforeEnding(cleanUp: () => void): Disposable {
  const listeners = new DisposableStack();
  for (const [name, code] of ENDING_SIGNALS) {
    const leave = (): void => {
      attempt(cleanUp);
      Deno.exit(code);
    };
    Deno.addSignalListener(name, leave);
    listeners.defer(() => Deno.removeSignalListener(name, leave));
  }
  return listeners;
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

function environment({ variables, values }: Keys): Deno.CommandOptions {
  // If the environment may not be listed, set the variables that may hold a key to empty values.
  if (!granted({ name: "env" })) {
    return { env: Object.fromEntries(variables.map((name) => [name, ""])) };
  }
  // A scoped --allow-run refuses to pass on the variables that load code into a program.
  const loadsCode = (name: string): boolean =>
    /^(LD|DYLD)_/.test(name) && !granted({ name: "run" });
  const keys = [...values, ...variables.map((name) => Deno.env.get(name))];
  const kept = Object.entries(Deno.env.toObject()).filter(([name, value]) => {
    return !variables.includes(name) && !(value && keys.includes(value)) && !loadsCode(name);
  });
  return { clearEnv: true, env: Object.fromEntries(kept) };
}
