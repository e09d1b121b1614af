/**
 * The `.ibid` folder, whose files are replaced in one step. A repository can ship that folder,
 * so no link in it is ever followed.
 */
import { attempt, Failure } from "./errors.ts";
import { dirname, unlessAbsent } from "./paths.ts";
import { granted } from "./permissions.ts";

const MAX_STORED_BYTES = 400_000_000;
const NEWLINE = 10;
/** For keys, and for copies of files that may be private. */
const OWNER_ONLY = 0o600;

export class Store {
  constructor(readonly root: string) {}

  get writable(): boolean {
    return granted({ name: "write", path: `${this.root}/.ibid` });
  }

  /** Undefined where there is no such ordinary file. */
  stat(name: string): Deno.FileInfo | undefined {
    const path = attempt(() => this.locate(name));
    const info = path ? unlessAbsent(path, Deno.lstatSync) : undefined;
    return info?.isFile ? info : undefined;
  }

  read(name: string, limit = MAX_STORED_BYTES): Uint8Array<ArrayBuffer> | undefined {
    const size = this.stat(name)?.size;
    if (size === undefined) return undefined;
    if (size > limit) throw new Failure(`.ibid/${name} is too large. Delete it.`);
    return Deno.readFileSync(this.locate(name));
  }

  readText(name: string): string | undefined {
    const bytes = this.read(name);
    return bytes && new TextDecoder().decode(bytes);
  }

  list(folder: string): string[] {
    const path = attempt(() => this.locate(folder));
    const entries = path && unlessAbsent(path, () => [...Deno.readDirSync(path)]);
    return entries ? entries.map(({ name }) => name) : [];
  }

  /** Identifies this `.ibid` folder. A copy has another value, so a repository cannot ship the right one. */
  identity(): string {
    const { ino, birthtime } = Deno.lstatSync(this.locate("."));
    return `${ino}:${Number(birthtime)}`;
  }

  /** Waits for other processes to finish their writes. The system frees a dead one's lock. */
  async lock(): Promise<Disposable> {
    const file = this.#openToAppend("lock");
    await file.lock(true);
    return file;
  }

  /** Appends a line. If a crash left the last line unfinished, that line is ended first. */
  append(name: string, line: string): void {
    using file = this.#openToAppend(name);
    const last = Uint8Array.of(NEWLINE);
    if (file.statSync().size > 0) file.seekSync(-1, Deno.SeekMode.End);
    file.readSync(last);
    writeAll(file, new TextEncoder().encode(`${last[0] === NEWLINE ? "" : "\n"}${line}\n`));
  }

  write(name: string, content: Uint8Array | string): void {
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    const path = this.#prepare(name);
    removeDrafts(dirname(path), { keepEmpty: true });
    writeAtomically(path, bytes);
  }

  remove(name: string): void {
    Deno.removeSync(this.locate(name), { recursive: true });
  }

  #openToAppend(name: string): Deno.FsFile {
    const options = { read: true, append: true, create: true, mode: OWNER_ONLY };
    return Deno.openSync(this.#prepare(name), options);
  }

  #prepare(name: string): string {
    const path = this.locate(name);
    // A deleted file is kept with its own mode, so its folder must keep others out.
    Deno.mkdirSync(dirname(path), { recursive: true, mode: name.includes("/") ? 0o700 : 0o777 });
    if (name !== ".gitignore" && !this.stat(".gitignore")?.size) this.write(".gitignore", "*\n");
    return path;
  }

  /** The absolute path for a name. */
  locate(name: string): string {
    let path = this.root;
    for (const part of [".ibid", ...name.split("/")]) {
      path += `/${part}`;
      const info = attempt(() => Deno.lstatSync(path));
      if (info && !info.isFile && !info.isDirectory) {
        throw new Failure(`${path} is a link or a special file, so it is not used. Delete it.`);
      }
    }
    return path;
  }
}

/** Removes what a write in `folder` left behind when its process was killed. */
export function removeDrafts(folder: string, { keepEmpty = false } = {}): void {
  for (const { name, isFile } of attempt(() => [...Deno.readDirSync(folder)]) ?? []) {
    if (!isFile || !/^\.ibid-[\da-f-]{36}\.tmp$/.test(name)) continue;
    using draft = attempt(() => Deno.openSync(`${folder}/${name}`));
    // A running writer holds the file's lock, but takes it only just before writing the first byte.
    if (keepEmpty && draft?.statSync().size === 0) continue;
    if (draft?.tryLockSync(true)) unlessAbsent(`${folder}/${name}`, Deno.removeSync);
  }
}

/** Replaces a file of ibid's own in one step: a reader, or a crash, finds the old bytes or the new. */
export function writeAtomically(path: string, bytes: Uint8Array): void {
  const draft = `${dirname(path)}/.ibid-${crypto.randomUUID()}.tmp`;
  try {
    using file = Deno.openSync(draft, { write: true, createNew: true, mode: OWNER_ONLY });
    file.lockSync(true);
    writeAll(file, bytes);
    file.syncSync();
    Deno.renameSync(draft, path);
  } catch (error) {
    attempt(() => Deno.removeSync(draft));
    throw error;
  }
}

export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;) done += file.writeSync(bytes.subarray(done));
}
