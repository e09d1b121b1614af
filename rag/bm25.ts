/** Sums BM25 scores over documents, one term at a time. */

/** `k1` is how slowly repeats of a term stop counting; `b` is how much length counts against. */
export interface Bm25Parameters {
  k1: number;
  b: number;
}

export class Bm25 {
  readonly #scores: Float64Array;
  readonly #counts: Float64Array;
  readonly #meanLength: number;
  #matched: number[] = [];

  constructor(readonly lengths: number[] | Float64Array, readonly parameters: Bm25Parameters) {
    this.#scores = new Float64Array(lengths.length);
    this.#counts = new Float64Array(lengths.length);
    let total = 0;
    for (let at = 0; at < lengths.length; at++) total += lengths[at];
    this.#meanLength = total / lengths.length || 1;
  }

  count(document: number, count: number): void {
    if (this.#counts[document] === 0) this.#matched.push(document);
    this.#counts[document] += count;
  }

  /** Scores what was counted, and returns the term's rarity: 1 if just one document has it. */
  finishTerm(weight: number): number {
    const { k1, b } = this.parameters;
    const rarity = this.#rarity(this.#matched.length) / this.#rarity(1);
    for (const document of this.#matched) {
      const count = this.#counts[document];
      const relativeLength = 1 - b + b * this.lengths[document] / this.#meanLength;
      this.#scores[document] += weight * rarity * count / (count + k1 * relativeLength);
      this.#counts[document] = 0;
    }
    this.#matched = [];
    return rarity;
  }

  /** Each score as a share of the best. */
  shares(): Float64Array {
    const best = this.#scores.reduce((most, score) => Math.max(most, score), 0) || 1;
    return this.#scores.map((score) => score / best);
  }

  #rarity(matches: number): number {
    return Math.log((this.lengths.length + 1) / (matches + 0.5));
  }
}
