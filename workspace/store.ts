/** The `.ibid` folder. A repository can ship one, so no link in it is ever followed. */
import { dirname } from "@std/path/dirname";
import { writeAtomically } from "./atomic.ts";
import { attempt, Failure } from "./errors.ts";
import { granted } from "./permissions.ts";

const MAX_STORED_BYTES = 400_000_000;

export class Store {
  constructor(readonly root: string) {}

  get writable(): boolean {
    return granted({ name: "write", path: `${this.root}/.ibid` });
  }

  /** The size of a stored file, or undefined where there is no such ordinary file. */
  size(name: string): number | undefined {
    const info = attempt(() => Deno.lstatSync(this.#locate(name)));
    return info?.isFile ? info.size : undefined;
  }

  read(name: string, limit = MAX_STORED_BYTES): Uint8Array<ArrayBuffer> | undefined {
    const size = this.size(name);
    if (size === undefined) return undefined;
    if (size > limit) throw new Failure(`.ibid/${name} is too large. Delete it.`);
    return Deno.readFileSync(this.#locate(name));
  }

  write(name: string, content: Uint8Array | string): void {
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    writeAtomically(this.#prepare(name), bytes);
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
