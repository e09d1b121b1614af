/** Passes a streamed text on, up to its first mark. A mark may be split between pieces. */

export class VisibleText {
  shown = "";
  /** What may yet turn out to be a mark. It is undefined once one has come. */
  #pending?: string = "\n";

  constructor(readonly marks: string[]) {}

  /** Takes the next piece, and returns what can now be shown. */
  push(piece: string): string {
    if (this.#pending === undefined) return "";
    const text = this.#pending + piece;
    const { marks } = this;
    let at = 0;
    const mayBeMark = (mark: string): boolean => mark.startsWith(text.slice(at, at + mark.length));
    while (at < text.length && !marks.some(mayBeMark)) at++;
    this.#pending = marks.some((mark) => text.startsWith(mark, at)) ? undefined : text.slice(at);
    const visible = this.shown ? text.slice(0, at) : text.slice(0, at).trimStart();
    this.shown += visible;
    return visible;
  }
}
