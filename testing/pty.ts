/** Runs the real CLI in a real terminal, which Python provides. */
import type { Repo } from "./fixtures.ts";
import { available } from "./optional.ts";
import { ALL, commandLine } from "./run.ts";

export const hasNoPty = !available(["python3", "-I", "-c", "import pty"]);
const IN_TERMINAL = "import pty, signal, sys; signal.alarm(60); pty.spawn(sys.argv[1:])";

/** What to wait for on the screen, and then what to type or to do. */
export type Reply = [string, string | ((screen: string) => string)];

/** Returns all that was written to the terminal. In `shell`, "$@" is ibid. */
export async function inTerminal(
  repo: Repo,
  args: string[],
  replies: Reply[],
  { shell = '"$@"', env = {} } = {},
): Promise<string> {
  const options = commandLine(repo, args, {
    allow: ALL,
    env: { PATH: Deno.env.get("PATH") ?? "", ...env },
  });
  const command = ["sh", "-c", shell, "sh", Deno.execPath(), ...options.args ?? []];
  const child = new Deno.Command("python3", {
    ...options,
    args: ["-I", "-c", IN_TERMINAL, ...command],
    stderr: "inherit",
  }).spawn();
  const keyboard = child.stdin.getWriter();
  const left = [...replies];
  const typing: Promise<void>[] = [];
  let screen = "";
  let answered = 0;
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    screen += text;
    while (left.length > 0 && screen.includes(left[0][0], answered)) {
      const [awaited, keys] = left.shift()!;
      answered = screen.indexOf(awaited, answered) + awaited.length;
      const typed = typeof keys === "string" ? keys : keys(screen);
      if (typed) typing.push(keyboard.write(new TextEncoder().encode(typed)));
    }
  }
  await Promise.all([...typing, keyboard.close(), child.status]);
  if (left.length > 0) throw new Error(`"${left[0][0]}" never showed in:\n${screen}`);
  return screen;
}
