/** Temporary repositories and seeded randomness for tests. */
import { openIndex } from "../rag.ts";
import type { Settings } from "../src/settings/shape.ts";
import { dirname } from "../src/system/paths.ts";
import type { Workspace } from "../src/workspace/workspace.ts";
import { READ_TOOLS, runTool } from "../tools.ts";

export type Files = Record<string, string | Uint8Array>;

/** A folder `root` with the given files, inside a `base` that tests use as the world outside. */
export class Repo {
  readonly base = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "ibid-test-" }));
  readonly root = `${this.base}/ws`;

  constructor(files: Files = {}) {
    Deno.mkdirSync(this.root);
    this.write(files);
  }

  write(files: Files): void {
    for (const [path, content] of Object.entries(files)) {
      Deno.mkdirSync(dirname(this.at(path)), { recursive: true });
      const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
      Deno.writeFileSync(this.at(path), bytes);
    }
  }

  at(path: string): string {
    return `${this.root}/${path}`;
  }

  read(path: string): string {
    return Deno.readTextFileSync(this.at(path));
  }

  has(path: string): boolean {
    try {
      return Boolean(Deno.lstatSync(this.at(path)));
    } catch {
      return false;
    }
  }

  workspace(settings: Partial<Settings> = {}): Workspace {
    return openIndex(this.root, settings).workspace;
  }

  /** Runs git here, with none of the user's settings, and returns what it printed. */
  git(...args: string[]): string {
    const { success, stdout, stderr } = new Deno.Command("git", {
      args: ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args],
      cwd: this.root,
      clearEnv: true,
      env: { PATH: Deno.env.get("PATH")!, HOME: this.base, GIT_CONFIG_NOSYSTEM: "1" },
    }).outputSync();
    if (!success) throw new Error(new TextDecoder().decode(stderr));
    return new TextDecoder().decode(stdout);
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.base, { recursive: true });
  }
}

/** The same seed gives the same choices, so that a failing property test can be run again. */
export class Random {
  constructor(private state: number) {}

  below(limit: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor(this.state / 2 ** 32 * limit);
  }

  pick<T>(choices: T[]): T {
    return choices[this.below(choices.length)];
  }

  /** Between `least` and `most` results of `make`. */
  many<T>(least: number, most: number, make: () => T): T[] {
    return Array.from({ length: least + this.below(most - least + 1) }, make);
  }
}

export function numberedLines(total: number, text = "line"): string {
  return Array.from({ length: total }, (_, at) => `${text} ${at + 1}\n`).join("");
}

/** What a model would be told after one call of a read tool. */
export async function callTool(repo: Repo, name: string, args: object | string): Promise<string> {
  const json = typeof args === "string" ? args : JSON.stringify(args);
  const context = { index: openIndex(repo.root) };
  return (await runTool(READ_TOOLS, { name, arguments: json }, context)).text;
}

/** Whether a process is gone, or only waits for its parent to notice. */
export async function hasEnded(pid: string): Promise<boolean> {
  const args = ["-o", "stat=", "-p", pid.trim()];
  const { stdout } = await new Deno.Command("ps", { args }).output();
  return /^\s*(Z|$)/.test(new TextDecoder().decode(stdout));
}

export async function until(holds: () => boolean): Promise<void> {
  while (!holds()) await new Promise((resolve) => setTimeout(resolve, 10));
}
