/**
 * Deno's permissions are ibid's feature switches. Asking for one's state first means that Deno never
 * prompts.
 */
import { attempt } from "./errors.ts";

export function granted(permission: Deno.PermissionDescriptor): boolean {
  return Deno.permissions.querySync(permission).state === "granted";
}

export function mayRun(program: string): boolean {
  return attempt(() => granted({ name: "run", command: program })) ?? false;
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
