/** `@std/path` learns the platform from `process`, and loading that adds a sixth to ibid's start. */
import { dirname as posixDirname } from "@std/path/posix/dirname";
import { resolve as posixResolve } from "@std/path/posix/resolve";
import { dirname as windowsDirname } from "@std/path/windows/dirname";
import { resolve as windowsResolve } from "@std/path/windows/resolve";
import { attempt, Failure, messageOf } from "./errors.ts";

const isWindows = Deno.build.os === "windows";

export const dirname: (path: string) => string = isWindows ? windowsDirname : posixDirname;

/** An absolute path, with `/` on every platform. */
export function resolve(...parts: string[]): string {
  return isWindows ? windowsResolve(...parts).replaceAll("\\", "/") : posixResolve(...parts);
}

/** Where `path` leads through all its links, if anywhere. */
export function realPathOf(path: string): string | undefined {
  return attempt(() => resolve(Deno.realPathSync(path)));
}

/** What `look` finds at `path`. Being denied is an error, since something may well be there. */
export function unlessAbsent<T>(path: string, look: (path: string) => T): T | undefined {
  try {
    return look(path);
  } catch (error) {
    const { NotFound, NotADirectory, NotCapable } = Deno.errors;
    if ([NotFound, NotADirectory, NotCapable].some((kind) => error instanceof kind)) return;
    throw new Failure(`Cannot read ${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** A folder as the start of its files' paths. The root, being empty, stays so. */
export function withSlash(folder: string): string {
  return folder && `${folder}/`;
}
