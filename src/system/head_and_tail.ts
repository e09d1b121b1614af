/** The two ends of a long text. In a log, the cause tends to come first and the outcome last. */
export class HeadAndTail {
  #head = "";
  #tail = "";
  #total = 0;

  /** `room` is how many characters are kept of each end. */
  constructor(readonly room: number) {}

  get isCut(): boolean {
    return this.#total > 2 * this.room;
  }

  add(text: string): this {
    const left = this.room - this.#head.length;
    this.#head += text.slice(0, left);
    this.#tail += text.slice(left);
    if (this.#tail.length > 2 * this.room) this.#tail = this.#tail.slice(-this.room);
    this.#total += text.length;
    return this;
  }

  toString(): string {
    if (!this.isCut) return this.#head + this.#tail;
    const note = `[${this.#total - 2 * this.room} characters were cut here.]`;
    return [this.#head, note, this.#tail.slice(-this.room)].join("\n").toWellFormed();
  }
}
