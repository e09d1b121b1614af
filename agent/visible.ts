/** Which of a reply's text is meant for the user: neither its reasoning, nor its calls. */

/** After any of these, the rest waits until the whole reply shows what it is. */
const CALL_MARKS = ["\ntool:", "<tool_call>", "<function=", "[TOOL_", "<｜", "\n{", "```json"];
const MARKS = [...CALL_MARKS, "<think>", "</think>"];

/** A template may open the block itself, so that only the closing tag shows. */
export function withoutReasoning(content: string): string {
  const closing = content.search(/(?<!`)<\/think>/);
  const rest = closing < 0 ? content : content.slice(closing + "</think>".length);
  return rest.replace(/(?<!`)<think>.*?(<\/think>|$)/gs, "").trim();
}

/** Passes a streamed reply on as it comes. A mark may be split between pieces. */
export class VisibleText {
  shown = "";
  #pending = "\n";
  #state: "prose" | "reasoning" | "held" = "prose";

  /** Takes the next piece, and returns what can now be shown. */
  push(piece: string): string {
    if (this.#state === "held") return "";
    const text = this.#pending + piece;
    if (this.#state === "reasoning") {
      const closing = text.indexOf("</think>");
      this.#pending = closing < 0 ? text.slice(-"</think>".length) : "\n";
      if (closing < 0) return "";
      this.#state = "prose";
      return this.push(text.slice(closing + "</think>".length));
    }
    let at = 0;
    const mayBeMark = (mark: string): boolean => mark.startsWith(text.slice(at, at + mark.length));
    while (at < text.length && !MARKS.some(mayBeMark)) at++;
    const mark = MARKS.find((mark) => text.startsWith(mark, at));
    if (mark) this.#state = mark === "<think>" ? "reasoning" : "held";
    this.#pending = text.slice(at);
    const visible = this.shown ? text.slice(0, at) : text.slice(0, at).trimStart();
    this.shown += visible;
    return mark ? visible + this.push("") : visible;
  }
}
