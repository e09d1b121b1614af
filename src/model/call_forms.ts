/** Finds and reads the calls that a model writes as text, in any of several forms. */
import { withCodeBlanked } from "./reasoning.ts";
import { parseArguments } from "./tool_description.ts";

export interface FoundCall {
  name: string;
  arguments: string;
  end: number;
  isUnmistakable?: boolean;
}

export interface CallForm {
  /** Where a call begins. Its first group is the tool's name, if that stands there. */
  opening: RegExp;
  read(text: string, from: number, name: string): FoundCall;
  /** Ordinary code looks like this too, so it is a call only if it names an offered tool. */
  ambiguous?: boolean;
}

/** The first form is `tool: name(…)`, indented or in backticks. The others are forms that models were trained on. */
export const OTHER_CALL_FORMS: CallForm[] = [
  { opening: /^[ \t`]+tool: *([\w.-]+) *\(\s*/imy, read: jsonArguments, ambiguous: true },
  { opening: /\[TOOL_CALLS\]([\w.-]+)\[ARGS\]\s*/y, read: jsonArguments },
  {
    opening: /<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?(\w+)[^{]{0,30}/y,
    read: jsonArguments,
  },
  {
    opening: /(?:<tool_call>|\[TOOL_REQUEST\]|\[TOOL_CALLS\])\s*(?:\[\s*)?(?=\{)/y,
    read: jsonCall,
  },
  { opening: /<function=([\w.-]+)>\s*(?=\{)/y, read: jsonArguments },
  {
    opening: /<function=([\w.-]+)>/y,
    read: tagged(
      /\s*<parameter=(\w+)>\n?(.*?)\n?(?:<\/parameter>|(?=<parameter=|<\/function>)|$)/sy,
    ),
  },
  {
    opening: /<tool_call>([\w.-]+)\s*(?=<)/y,
    read: tagged(/\s*<arg_key>(\w+)<\/arg_key>\s*<arg_value>(?:(.*?)<\/arg_value>|.*)/sy),
  },
  {
    opening: /<｜+DSML｜+invoke name="([\w.-]+)">/y,
    read: tagged(/\s*<｜+DSML｜+parameter name="(\w+)"[^>]*>(?:(.*?)<\/｜+DSML｜+parameter>|.*)/sy),
  },
  {
    opening: /(?=\{\s*"(?:name|type|arguments|parameters)"\s*:)/y,
    read: bareCall,
    ambiguous: true,
  },
];

const WRAPPER_AT_END = /(```\w*|\[|<tool_call>|<｜[^<>]*>)$/;
const OPENS_WITH_QUOTED_CALL = /^(?:```\w*\s+|`)(?:tool:|[<[{])/i;

/** The places in a text where a call of one of the `forms` may stand. */
export class WrittenCalls {
  readonly #outsideCode: string;
  /** Where the call that was read last ends. */
  #done = 0;

  constructor(readonly text: string, readonly forms: CallForm[]) {
    this.#outsideCode = withCodeBlanked(text);
  }

  /** Whether the text has only calls, all of them set as code. */
  get areAllThereIs(): boolean {
    return OPENS_WITH_QUOTED_CALL.test(this.text) && !/[^.\s]/.test(this.#outsideCode);
  }

  /** Yields where each call starts, and whether that is in code. It passes over the inside of a call that was read. */
  *openings(): Generator<{ start: number; isQuoted: boolean }> {
    const any = new RegExp(this.forms.map(({ opening }) => opening.source).join("|"), "gim");
    for (const { index: start } of this.text.matchAll(any)) {
      // After a backtick in mid-sentence, the model is talking about a call.
      if (start < this.#done || this.text[start - 1] === "`") continue;
      yield { start, isQuoted: this.#outsideCode[start] !== this.text[start] };
    }
  }

  readAt(start: number): FoundCall | undefined {
    for (const { opening, read, ambiguous } of this.forms) {
      opening.lastIndex = start;
      const match = opening.exec(this.text);
      if (!match) continue;
      const found = read(this.text, opening.lastIndex, match[1]);
      const hasArguments = found.arguments.startsWith("{") && found.end > opening.lastIndex;
      this.#done = found.end;
      return { ...found, isUnmistakable: hasArguments && !ambiguous };
    }
  }

  /** Returns the text before a call, without the fence or the tag that opens it. */
  proseBefore(start: number): string {
    return this.text.slice(0, start).trimEnd().replace(WRAPPER_AT_END, "").trim();
  }
}

/** `{"name": …, "arguments": …}`. A broken one is passed on, so that the model hears of it. */
function jsonCall(text: string, from: number): FoundCall {
  const end = endOfJson(text, from);
  const json = text.slice(from, end);
  const name = json.match(/"name"\s*:\s*"([^"]*)"/)?.[1] ?? "";
  const parsed = parseArguments(json);
  if (!parsed) return { name, arguments: json, end };
  const call: Record<string, unknown> = Object(parsed.function ?? parsed);
  const args = call.arguments ?? call.parameters ?? "";
  const given = typeof args === "string" ? args : JSON.stringify(args);
  return { name: typeof call.name === "string" ? call.name : "", arguments: given, end };
}

/** Reads a JSON call with no tag around it. An object with a name and no arguments, like a package.json, is no call. */
function bareCall(text: string, from: number): FoundCall {
  const found = jsonCall(text, from);
  return found.arguments ? found : { ...found, name: "" };
}

/** Reads arguments that are written as tags. `parameter` captures one name and its value. */
function tagged(parameter: RegExp): CallForm["read"] {
  return (text, from, name) => {
    const pairs: string[][] = [];
    let end = parameter.lastIndex = from;
    for (let match; (match = parameter.exec(text)); end = parameter.lastIndex) {
      pairs.push(match.slice(1));
    }
    return { name, arguments: JSON.stringify(Object.fromEntries(pairs)), end };
  };
}

export function jsonArguments(text: string, from: number, name: string): FoundCall {
  if (text[from] === "{") {
    const end = endOfJson(text, from);
    return { name, arguments: text.slice(from, end), end };
  }
  const [rest] = text.slice(from).split("\n", 1);
  return { name, arguments: rest.replace(/\)[ `]*$/, ""), end: from + rest.length };
}

/** Just past the brace that closes the object at `from`, or the end of the text. */
function endOfJson(text: string, from: number): number {
  let depth = 0;
  let inString = false;
  for (let at = from; at < text.length; at++) {
    if (inString && text[at] === "\\") at++;
    else if (text[at] === '"') inString = !inString;
    else if (!inString && text[at] === "{") depth++;
    else if (!inString && text[at] === "}" && --depth === 0) return at + 1;
  }
  return text.length;
}
