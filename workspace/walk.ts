/** Lists the files of a tree that are neither ignored nor secret. Links are not followed. */
import type { Settings } from "../config.ts";
import { attempt, Failure } from "./errors.ts";
import { inheritedRules, repositoryRules, withGitignore } from "./git.ts";
import { IgnoreRules, isIgnored } from "./ignore.ts";
import { isSecretName, isSecretPath } from "./secrets.ts";

export interface FileEntry {
  /** Relative to the root, with `/`. */
  path: string;
  size: number;
  /** Differs after any change to the file. */
  stamp: number;
}

export interface Listing {
  files: FileEntry[];
  /** The identity of each secret that was met, which exposes other names for the same file. */
  secrets: Set<string>;
}

/** File times advance in ticks, so a second change within this long may leave the same time. */
const CLOCK_TICK_MS = 10;

export const HOW_TO_NARROW = "Start in a project's folder, name one with -C DIR, " +
  "or list folders under `ignore` in .ibid/config.yaml.";

export function walk(root: string, settings: Settings): Listing {
  const chosen = new IgnoreRules(settings.ignore.join("\n"), root);
  const skipped = new IgnoreRules(settings.skip.join("\n"), root);
  const paths: string[] = [];
  const secrets = new Set<string>();

  function visit(folder: string, outer: IgnoreRules[]): void {
    const entries = attempt(() => [...Deno.readDirSync(folder)]) ?? [];
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    let gitRules = has(".git") ? repositoryRules(folder) : outer;
    if (has(".gitignore")) gitRules = withGitignore(folder, gitRules);
    const rules = [chosen, ...gitRules, skipped];
    for (const { name, isFile, isDirectory } of entries) {
      const path = `${folder}/${name}`;
      if (isSecretName(name) || (name === "config.json" && isSecretPath(path.slice(root.length)))) {
        for (const identity of identitiesAt(path)) secrets.add(identity);
      } else if (isIgnored(rules, path, isDirectory)) continue;
      else if (isDirectory) visit(path, gitRules);
      else if (isFile && paths.push(path) > settings.max_files) {
        throw new Failure(`${root} holds more than ${settings.max_files} files. ${HOW_TO_NARROW}`);
      }
    }
  }
  visit(root, inheritedRules(root) ?? []);

  const files: FileEntry[] = [];
  const now = Date.now();
  for (const path of paths.sort()) {
    const info = attempt(() => Deno.lstatSync(path));
    if (!info || (secrets.size > 0 && secrets.has(identityOf(info)))) continue;
    files.push({ path: path.slice(root.length + 1), size: info.size, stamp: stamp(info, now) });
  }
  return { files, secrets };
}

export function identityOf(info: Deno.FileInfo): string {
  return `${info.dev}:${info.ino}`;
}

/** The file at `path`, wherever it links to, or the files directly in that folder. */
function identitiesAt(path: string): string[] {
  const names = attempt(() => [...Deno.readDirSync(path)].map((entry) => `/${entry.name}`)) ?? [""];
  return names.flatMap((name) => {
    const info = attempt(() => Deno.statSync(path + name));
    return info?.isFile && info.ino ? [identityOf(info)] : [];
  });
}

/** No program can set a file's change time, so an index from elsewhere never passes as fresh. */
function stamp({ size, mtime, ctime }: Deno.FileInfo, now: number): number {
  const [modified, changed] = [Number(mtime), Number(ctime ?? mtime)];
  // Deno gives the change time in whole seconds; the modification time usually says when in it.
  const latest = modified >= changed && modified < changed + 1000 ? modified : changed + 1000;
  const mayChangeUnseen = now < latest + CLOCK_TICK_MS && now > latest - 1000;
  return mayChangeUnseen ? -Math.random() : changed * 1021 + modified + size * 7919;
}
