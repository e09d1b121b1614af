/** What must never reach a tool result, the index or a model. No setting loosens this. */
import { attempt } from "../system/errors.ts";
import { dirname, realPathOf } from "../system/paths.ts";
import { warn } from "../system/warnings.ts";

const SECRET_FOLDER = /^\.(git|hg|svn|ibid|ssh|gnupg|aws|azure|kube|secrets?)$/i;
const SECRET_FILES = [
  /\.env(rc)?([^a-z].*)?|.*\.env(\.(local|dev\w*|prod\w*|stag\w*|test))?|\.dev\.vars|\.flaskenv/,
  /id_(rsa|dsa|ecdsa|ed25519)[^.]*/,
  /.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars(\.json)?|tfstate)/,
  /[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|vault-token|my\.cnf)/,
  /(.*[._-])?(credentials|secrets?)(\.\w+)?\.(json|ya?ml|toml|ini|xml|csv|txt|properties)/,
  /\.?credentials|(client_secret|service[-_]account).*\.json|kubeconfig/,
];
/** Editors and people make copies under names such as `#x#`, `x~`, `x.bak` and `x.1700000000.backup`. */
const BACKUP_ENDING =
  /[~#]|[._-](bak|bk|backup|old|orig|save|swp|tmp|\d[\dT:]*Z?)| copy( \d+)?| \(\d+\)/;
const SECRET_FILE = new RegExp(
  `^#?(?:${SECRET_FILES.map((name) => name.source).join("|")})(?:${BACKUP_ENDING.source}){0,6}$`,
  "is",
);
const TEMPLATE_NAME = /(^|[._-])(example|sample|template|dist)(\.(env|json|ya?ml|toml))?$/i;

/** Matches a key's BEGIN line and then its Base64, so that code which only mentions the line is readable. */
const PRIVATE_KEY = /PRIVATE KEY( BLOCK)?-----[^]{0,200}?[A-Za-z0-9+/]{40}|^PuTTY-User-Key-File-/;
const PRIVATE_KEY_FILE = /^\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY/;

/** A folder named `credentials` holds code, where a file of that name holds keys. */
export function isSecretName(name: string, isFolder: boolean): boolean {
  if (SECRET_FOLDER.test(name)) return true;
  return (!isFolder || name.startsWith(".")) && SECRET_FILE.test(name) && !isTemplate(name);
}

export function isSecretPath(path: string, isFolder = false): boolean {
  const names = path.split("/");
  return names.some((name, at) => isSecretName(name, isFolder || at < names.length - 1)) ||
    /(^|\/)(\.docker\/config\.json|\.config\/ibid\/config\.yaml)$/i.test(path);
}

export function isInSecretFolder(path: string): boolean {
  return path.split("/").some((name) => SECRET_FOLDER.test(name)) || path.endsWith("/.docker");
}

/** Such as `.env.example`, which is made to be read. */
function isTemplate(path: string): boolean {
  return TEMPLATE_NAME.test(path.slice(path.lastIndexOf("/") + 1));
}

/** A private key is a secret under any name. */
export function holdsPrivateKey(text: string): boolean {
  if (!text.includes("PRIVATE KEY") && !text.startsWith("PuTTY")) return false;
  return PRIVATE_KEY_FILE.test(text) || PRIVATE_KEY.test(text);
}

/** Bounds the search of ignored and secret folders, which can be vast. */
const MAX_ENTRIES_SEARCHED = 50_000;

/** Recognises a secret under another name, by its device and inode. */
export class SecretAliases {
  /** The paths of the secrets, by identity. */
  readonly #identities = new Map<string, string[]>();
  /** Folders that are searched only once some file turns out to have a second name. */
  readonly #unsearched: string[] = [];
  #entriesLeft = MAX_ENTRIES_SEARCHED;

  constructor(readonly root: string) {}

  /** Notes an entry that the walk leaves out: a secret, or an ignored folder that may hold one. */
  add(
    path: string,
    { isDirectory, isSymlink }: Pick<Deno.DirEntry, "isDirectory" | "isSymlink">,
  ): void {
    if (isDirectory) return void this.#unsearched.push(path);
    const target = isSymlink ? realPathOf(path) : path;
    const info = target && attempt(() => Deno.statSync(target));
    if (!info || isTemplate(target)) return;
    if (info.isFile && info.ino) this.#identities.getOrInsert(identityOf(info), []).push(target);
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
    while (Number(info.nlink) > 1 && this.#unsearched.length > 0) {
      for (const folder of this.#unsearched.splice(0)) this.#search(folder, false);
    }
    if (this.#identities.size === 0) return false;
    return this.#identities.get(identityOf(info))?.some((path) => isSameFile(path, info)) ?? false;
  }

  #search(folder: string, isAllSecret: boolean): void {
    if (this.#entriesLeft <= 0) {
      this.#unsearched.length = 0;
      const risk = "so a link to a secret in them may be read";
      return warn(`The ignored folders are too large to search for secrets in full, ${risk}.`);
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

/** Deno rounds the 64-bit file IDs of Windows, so that neighbouring files may share an identity. */
function isSameFile(secret: string, info: Deno.FileInfo): boolean {
  if (Number.isSafeInteger(info.ino)) return true;
  const other = attempt(() => Deno.statSync(secret));
  return !other || (other.size === info.size && Number(other.mtime) === Number(info.mtime));
}

function identityOf(info: Deno.FileInfo): string {
  return `${info.dev}:${info.ino}`;
}
