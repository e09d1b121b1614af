/** Which of a reply's text is meant for the user: neither its reasoning, nor its calls. */

/** After any of these, the rest waits until the whole reply shows what it is. */
const CALL_MARKS = ["\ntool:", "<tool_call>", "<function=", "[TOOL_", "<｜", "\n{", "```json"];
const [OPENING, CLOSING] = ["<think>", "</think>"];

const LEADING_REASONING = /\s*<think>.*?(<\/think>|$)/gsy;
/** A later block starts its own line. Any other opening tag is being talked about. */
const LATER_REASONING = /(?<=\n)<think>.*?(<\/think>|$)/gs;
/** Where a template opened the block, only this shows: at an end of its line, or between words. */
const LONE_CLOSING = /^<\/think>|<\/think>[ \r]*$|(?<=[\p{L}\d.!?。])<\/think> ?(?=[\p{L}\d])/mu;
/** A fence runs to the line that closes it, or to the end of the text. */
const FENCE = /^ *(`{3,}|~{3,}(?!~))[^`\n]*\n.*?(?:^ *\1|(?!.))/;
const CODE = new RegExp(`${FENCE.source}|${/```.*?```|`[^`\n]*`/.source}`, "gms");

export function withoutReasoning(content: string): string {
  let text = content.replace(LEADING_REASONING, "");
  const closing = LONE_CLOSING.exec(text);
  if (closing && text === content) {
    const [before, after] = [
      text.slice(0, closing.index),
      text.slice(closing.index + closing[0].length),
    ];
    const isInFence = [before, after].every((side) => side.split("```").length % 2 === 0);
    if (!isInFence && !before.includes(OPENING)) text = after;
  }
  let kept = "";
  let from = 0;
  for (const { index, 0: block } of withCodeBlanked(text).matchAll(LATER_REASONING)) {
    kept += text.slice(from, index);
    from = index + block.length;
  }
  return (kept + text.slice(from)).trim();
}

/** `text` at the same length, with its fenced and inline code turned into dots. */
export function withCodeBlanked(text: string): string {
  return text.replace(CODE, (code) => ".".repeat(code.length));
}

/** Passes a streamed reply on as it comes. A mark may be split between pieces. */
export class VisibleText {
  shown = "";
  readonly #marks = [...CALL_MARKS, OPENING, CLOSING];
  #pending = "\n";
  #state: "prose" | "reasoning" | "held" = "prose";

  /** A `secret` is held back like a call, since it cannot be hidden a piece at a time. */
  constructor(secret?: string) {
    if (secret) this.#marks.push(secret);
  }

  /** Takes the next piece, and returns what can now be shown. */
  push(piece: string): string {
    // With one block of reasoning to a part, the recursion below stays shallow.
    return piece.split(/(?<=<\/think>)/).map((part) => this.#take(part)).join("");
  }

  #take(piece: string): string {
    if (this.#state === "held") return "";
    const text = this.#pending + piece;
    if (this.#state === "reasoning") {
      const closing = text.indexOf(CLOSING);
      this.#pending = closing < 0 ? text.slice(-CLOSING.length) : "\n";
      if (closing < 0) return "";
      this.#state = "prose";
      return this.#take(text.slice(closing + CLOSING.length));
    }
    let at = 0;
    const mayBeMark = (mark: string): boolean => mark.startsWith(text.slice(at, at + mark.length));
    while (at < text.length && !this.#marks.some(mayBeMark)) at++;
    const mark = this.#marks.find((mark) => text.startsWith(mark, at));
    this.#pending = text.slice(at);
    const visible = this.shown ? text.slice(0, at) : text.slice(0, at).trimStart();
    this.shown += visible;
    if (mark) this.#state = mark === OPENING && !this.shown ? "reasoning" : "held";
    return mark ? visible + this.#take("") : visible;
  }
}
