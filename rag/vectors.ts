/** One model's dense vectors, one byte a dimension, kept in `.ibid/vectors.json`. */
import { attempt, Failure } from "../workspace/errors.ts";
import type { Store } from "../workspace/store.ts";
import { VECTORS_FILE } from "./store.ts";

const VERSION = 1;

export class Vectors {
  /** By the hash of the text, so that a chunk which only moved is not embedded again. */
  readonly byHash = new Map<string, Int8Array>();
  /** Each file's stamp and the hashes of its chunks, so that an unchanged file is not read. */
  files = new Map<string, { stamp: number; hashes: string[] }>();

  /** Starts empty if what is saved is damaged, or from another model. */
  constructor(readonly store: Store, readonly model: string) {
    attempt(() => {
      const saved = JSON.parse(store.readText(VECTORS_FILE)!);
      if (saved.version !== VERSION || saved.model !== model) return;
      for (const [hash, text] of saved.vectors) {
        this.byHash.set(hash, new Int8Array(Uint8Array.fromBase64(text).buffer));
      }
      const files: Vectors["files"] = new Map(saved.files);
      if (files.values().every(({ hashes }) => Array.isArray(hashes))) this.files = files;
    });
  }

  checkFits(vector: number[]): void {
    const [saved] = this.byHash.values();
    if (!saved || saved.length === vector.length) return;
    throw new Failure("The saved vectors are from another model of this name. Run ibid clean.");
  }

  save(): void {
    if (!this.store.writable) return;
    const used = new Set([...this.files.values()].flatMap(({ hashes }) => hashes));
    const vectors = [...this.byHash].filter(([hash]) => used.has(hash))
      .map(([hash, vector]) => [hash, new Uint8Array(vector.buffer).toBase64()]);
    const { model, files } = this;
    this.store.write(
      VECTORS_FILE,
      JSON.stringify({ version: VERSION, model, files: [...files], vectors }),
    );
  }
}

/** Only a vector's direction matters, so its largest value is scaled to fill the byte. */
export function quantised(vector: number[]): Int8Array {
  const largest = Math.max(...vector.map(Math.abs)) || 1;
  return Int8Array.from(vector, (value) => Math.round(127 * value / largest));
}

export function cosine(a: Int8Array, b: Int8Array): number {
  let [product, squaresA, squaresB] = [0, 0, 0];
  for (let at = 0; at < a.length; at++) {
    product += a[at] * b[at];
    squaresA += a[at] * a[at];
    squaresB += b[at] * b[at];
  }
  return product / Math.sqrt(squaresA * squaresB) || 0;
}
