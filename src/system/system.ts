/**
 * What ibid asks of the system: permissions, variables and paths. Deno's permissions are ibid's
 * feature switches, and asking first means that Deno never prompts.
 */
import { dirname as posixDirname } from "@std/path/posix/dirname";
import { resolve as posixResolve } from "@std/path/posix/resolve";
import { dirname as windowsDirname } from "@std/path/windows/dirname";
import { resolve as windowsResolve } from "@std/path/windows/resolve";
import { attempt, Failure, messageOf } from "./errors.ts";

export function granted(permission: Deno.PermissionDescriptor): boolean {
  return Deno.permissions.querySync(permission).state === "granted";
}

/** A variable's value, if it is set, not empty, and ours to read. */
export function env(variable: string | undefined): string | undefined {
  if (!variable || !granted({ name: "env", variable })) return undefined;
  return Deno.env.get(variable)?.trim() || undefined;
}

export function homeFolder(): string | undefined {
  return env("HOME") ?? env("USERPROFILE");
}

/** Where programs keep the user's settings. */
export function configFolder(): string | undefined {
  const home = homeFolder();
  return env("XDG_CONFIG_HOME") ?? (home && `${home}/.config`);
}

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

export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;) done += file.writeSync(bytes.subarray(done));
}
