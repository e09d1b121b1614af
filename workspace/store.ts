/** The `.ibid` folder. A repository can ship one, so no link in it is ever followed. */
import { OWNER_ONLY, removeDrafts, writeAtomically } from "./atomic.ts";
import { attempt, Failure } from "./errors.ts";
import { dirname, unlessAbsent } from "./paths.ts";
import { granted } from "./permissions.ts";

const MAX_STORED_BYTES = 400_000_000;
const NEWLINE = 10;

export class Store {
  constructor(readonly root: string) {}

  get writable(): boolean {
    return granted({ name: "write", path: `${this.root}/.ibid` });
  }

  /** Undefined where there is no such ordinary file. */
  stat(name: string): Deno.FileInfo | undefined {
    const path = attempt(() => this.#locate(name));
    const info = path ? unlessAbsent(path, Deno.lstatSync) : undefined;
    return info?.isFile ? info : undefined;
  }

  size(name: string): number | undefined {
    return this.stat(name)?.size;
  }

  read(name: string, limit = MAX_STORED_BYTES): Uint8Array<ArrayBuffer> | undefined {
    const size = this.size(name);
    if (size === undefined) return undefined;
    if (size > limit) throw new Failure(`.ibid/${name} is too large. Delete it.`);
    return Deno.readFileSync(this.#locate(name));
  }

  readText(name: string): string | undefined {
    const bytes = this.read(name);
    return bytes && new TextDecoder().decode(bytes);
  }

  list(folder: string): string[] {
    const path = attempt(() => this.#locate(folder));
    const entries = path && unlessAbsent(path, () => [...Deno.readDirSync(path)]);
    return entries ? entries.map(({ name }) => name) : [];
  }

  /** Waits for other processes to finish their writes. The system frees a dead one's lock. */
  async lock(): Promise<Disposable> {
    const file = Deno.openSync(this.#prepare("lock"), {
      write: true,
      create: true,
      mode: OWNER_ONLY,
    });
    await file.lock(true);
    return file;
  }

  /** Tells this folder from any copy of it, so a repository cannot ship the value. */
  identity(): string {
    const { ino, birthtime } = Deno.lstatSync(this.#locate("."));
    return `${ino}:${Number(birthtime)}`;
  }

  /** Removes the temporary files of killed runs. */
  removeDrafts(): void {
    const folders = [".", ...this.list("undo").map((turn) => `undo/${turn}`)];
    for (const folder of folders) removeDrafts(this.#locate(folder));
  }

  /** Adds a line. One that a crash tore is closed first, so that it spoils no other. */
  append(name: string, line: string): void {
    using file = Deno.openSync(this.#prepare(name), {
      read: true,
      append: true,
      create: true,
      mode: OWNER_ONLY,
    });
    const last = Uint8Array.of(NEWLINE);
    if (file.statSync().size > 0) file.seekSync(-1, Deno.SeekMode.End);
    file.readSync(last);
    const bytes = new TextEncoder().encode(`${last[0] === NEWLINE ? "" : "\n"}${line}\n`);
    for (let done = 0; done < bytes.length;) done += file.writeSync(bytes.subarray(done));
  }

  write(name: string, content: Uint8Array | string): void {
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    const path = this.#prepare(name);
    removeDrafts(dirname(path), { keepEmpty: true });
    writeAtomically(path, bytes, { mode: OWNER_ONLY });
  }

  remove(name: string): void {
    Deno.removeSync(this.#locate(name), { recursive: true });
  }

  #prepare(name: string): string {
    const path = this.#locate(name);
    Deno.mkdirSync(dirname(path), { recursive: true });
    if (name !== ".gitignore" && !this.size(".gitignore")) this.write(".gitignore", "*\n");
    return path;
  }

  #locate(name: string): string {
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
