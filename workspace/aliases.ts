/** A hard link to a secret, or the target of a link with a secret's name, is a secret too. */
import { attempt } from "./errors.ts";
import { dirname, realPathOf } from "./paths.ts";
import { isSecretName, isSecretPath, isTemplate } from "./secrets.ts";
import { warn } from "./warnings.ts";

/** Bounds the search of ignored and secret folders, which can be vast. */
const MAX_ENTRIES_SEARCHED = 50_000;

export class SecretAliases {
  readonly #identities = new Set<string>();
  /** Folders that are searched only once some file turns out to have a second name. */
  readonly #unsearched: string[] = [];
  #entriesLeft = MAX_ENTRIES_SEARCHED;

  constructor(readonly root: string) {}

  /** Notes an entry that the walk leaves out: a secret, or an ignored folder that may hold one. */
  add(path: string, { isDirectory, isSymlink }: Deno.DirEntry): void {
    if (isDirectory) return void this.#unsearched.push(path);
    const target = isSymlink ? realPathOf(path) : path;
    const info = target && attempt(() => Deno.statSync(target));
    if (!info || isTemplate(target)) return;
    if (info.isFile && info.ino) this.#identities.add(identityOf(info));
    else if (isSymlink && target.startsWith(`${this.root}/`)) this.#search(target, true);
  }

  /** Notes the secrets in the folders from the root down to, but without, `folder`. */
  addAbove(folder: string): void {
    if (folder === this.root) return;
    const parent = dirname(folder);
    for (const entry of attempt(() => [...Deno.readDirSync(parent)]) ?? []) {
      if (isSecretName(entry.name, entry.isDirectory)) this.add(`${parent}/${entry.name}`, entry);
    }
    this.addAbove(parent);
  }

  has(info: Deno.FileInfo): boolean {
    while (info.nlink! > 1 && this.#unsearched.length > 0) {
      this.#search(this.#unsearched.shift()!, false);
    }
    return this.#identities.size > 0 && this.#identities.has(identityOf(info));
  }

  #search(folder: string, isAllSecret: boolean): void {
    if (this.#entriesLeft <= 0) {
      this.#unsearched.length = 0;
      return warn(
        "The ignored folders are too large to search for secrets in full, so a link to a secret in them may be read.",
      );
    }
    for (const entry of attempt(() => [...Deno.readDirSync(folder)]) ?? []) {
      const path = `${folder}/${entry.name}`;
      this.#entriesLeft--;
      if (entry.isDirectory && isAllSecret) this.#search(path, true);
      else if (entry.isDirectory) this.add(path, entry);
      else if (entry.isFile && (isAllSecret || isSecretPath(path.slice(this.root.length)))) {
        this.add(path, entry);
      }
    }
  }
}

function identityOf(info: Deno.FileInfo): string {
  return `${info.dev}:${info.ino}`;
}
