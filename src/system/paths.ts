/** Paths, which have `/` on every platform, and what is found at them. */
import { dirname as posixDirname } from "@std/path/posix/dirname";
import { resolve as posixResolve } from "@std/path/posix/resolve";
import { dirname as windowsDirname } from "@std/path/windows/dirname";
import { resolve as windowsResolve } from "@std/path/windows/resolve";
import { attempt, Failure, messageOf, UsageError } from "./errors.ts";
import { granted } from "./permissions.ts";

// @std/path would choose the platform itself, by loading Node's `process`, which slows every start.
const isWindows = Deno.build.os === "windows";

export const dirname: (path: string) => string = isWindows ? windowsDirname : posixDirname;

/** An absolute path. */
export function resolve(...parts: string[]): string {
  return isWindows ? windowsResolve(...parts).replaceAll("\\", "/") : posixResolve(...parts);
}

/** Where `path` leads through all its links, if anywhere. */
export function realPathOf(path: string): string | undefined {
  return attempt(() => resolve(Deno.realPathSync(path)));
}

/** The real, absolute path of a folder that the user has named. */
export function realFolder(folder: string): string {
  if (!granted({ name: "read", path: folder })) {
    throw new UsageError(`Cannot read ${folder}. Run Deno with --allow-read.`);
  }
  let info: Deno.FileInfo | undefined;
  try {
    info = Deno.statSync(folder);
  } catch (error) {
    if (error instanceof Deno.errors.NotCapable) {
      const cause =
        "On Windows, Deno opens a share, a mapped drive or a WSL path only with every grant.";
      throw new UsageError(`Cannot read ${folder}. ${cause} Run Deno with --allow-all.`);
    }
  }
  if (!info?.isDirectory) {
    throw new UsageError(`${folder} is not a folder. Name the folder of a repository.`);
  }
  return resolve(Deno.realPathSync(folder));
}

/** Returns what `look` finds at `path`, or undefined if nothing is there. Denied access throws, since a file may exist. */
export function unlessAbsent<T>(path: string, look: (path: string) => T): T | undefined {
  try {
    return look(path);
  } catch (error) {
    const { NotFound, NotADirectory, NotCapable } = Deno.errors;
    if ([NotFound, NotADirectory, NotCapable].some((kind) => error instanceof kind)) return;
    throw new Failure(`Cannot read ${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** Returns a folder with a trailing slash. The root is the empty string, and stays empty. */
export function withSlash(folder: string): string {
  return folder && `${folder}/`;
}

/** The top of the repository that a folder is in, as far up as Deno lets us look. */
export function repositoryAround(folder: string): string | undefined {
  const path = `${folder}/.git`;
  if (dirname(folder) === folder || !granted({ name: "read", path })) return undefined;
  return attempt(() => Deno.lstatSync(path)) ? folder : repositoryAround(dirname(folder));
}
