/**
 * Tool calling for any model: the tools go into the prompt, and calls and results into the text. The
 * forms that models were trained on are read too, since they reach us when a server fails to parse them.
 */
import type { Message, ToolCall } from "../agent/messages.ts";
import type { Settings } from "../config.ts";
import instructions from "../prompts/text_protocol.md" with { type: "text" };
import resultPrompt from "../prompts/text_result.md" with { type: "text" };
import { parseArguments, signatureOf, type Tool } from "../tools/tool.ts";
import { fill } from "../workspace/text.ts";

export function describeInText(tools: readonly Tool[]): string {
  const rows = tools.map((tool) => `- ${signatureOf(tool)}: ${tool.description}`);
  return tools.length > 0 ? `\n\n${fill(instructions, { tools: rows.join("\n") })}` : "";
}

export function asText(messages: Message[], tools: readonly Tool[]): Message[] {
  return messages.map(({ calls = [], answers, ...message }) => {
    const { role, content } = message;
    if (role === "system") return { role, content: content + describeInText(tools) };
    if (answers) {
      return {
        ...message,
        role: "user",
        content: fill(resultPrompt, { ...answers, result: content }),
      };
    }
    const lines = calls.map((call) => `tool: ${call.name}(${call.arguments})`);
    return { ...message, content: [content, ...lines].join("\n").trim() };
  });
}

interface FoundCall {
  name: string;
  arguments: string;
  end: number;
}

interface Form {
  /** Where a call begins. Its first group is the tool's name, if that stands there. */
  opening: RegExp;
  read(text: string, from: number, name: string): FoundCall | undefined;
  /** Ordinary code looks like this too, so it is a call only if it names an offered tool. */
  ambiguous?: boolean;
}

const FORMS: Form[] = [
  { opening: /^tool: *([\w.-]+) *\(\s*/imy, read: jsonArguments },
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

const ANY_OPENING = new RegExp(FORMS.map(({ opening }) => opening.source).join("|"), "gim");
const WRAPPER_AT_END = /(```\w*|\[|<tool_call>|<｜[^<>]*>)$/;
const OPENS_WITH_QUOTED_CALL = /^(?:```\w*\s+|`)(?:tool:|[<[{])/i;

/**
 * The calls in `text`, and the prose before them. What follows a call is made up, so it goes.
 * A model with native tools is only quoting a call that it sets as code, unless the `protocol` is
 * auto and the reply holds nothing else.
 */
export function findTextCalls(
  text: string,
  offered: string[],
  protocol: Settings["protocol"] = "text",
): { prose: string; calls: ToolCall[] } {
  const calls: ToolCall[] = [];
  const outsideCode = withCodeBlanked(text);
  const isAllCalls = OPENS_WITH_QUOTED_CALL.test(text) && !/[^.\s]/.test(outsideCode);
  const runsQuoted = protocol === "text" || (protocol === "auto" && isAllCalls);
  let [prose, done] = [text, 0];
  for (const { index } of text.matchAll(ANY_OPENING)) {
    // After a backtick in mid-sentence, the model is talking about a call.
    if (index < done || text[index - 1] === "`") continue;
    const isInCode = outsideCode[index] !== text[index];
    if (isInCode && !runsQuoted && calls.length === 0) continue;
    const found = readCall(text, index, offered, isInCode);
    if (!found) continue;
    done = found.end;
    if (!found.name) continue;
    if (calls.length === 0) {
      prose = text.slice(0, index).trimEnd().replace(WRAPPER_AT_END, "").trim();
    }
    calls.push({ id: "", name: found.name, arguments: found.arguments });
  }
  return { prose, calls };
}

function readCall(
  text: string,
  at: number,
  offered: string[],
  isInCode: boolean,
): FoundCall | undefined {
  for (const { opening, read, ambiguous } of FORMS) {
    opening.lastIndex = at;
    const match = opening.exec(text);
    const found = match && read(text, opening.lastIndex, match[1]);
    if (!found) continue;
    // A name that was not offered is a mistaken call only where real arguments follow it.
    const hasArguments = found.arguments.startsWith("{") && found.end > opening.lastIndex;
    const isCall = offered.includes(found.name) || (hasArguments && !ambiguous && !isInCode);
    return isCall ? { ...found, name: found.name || "(unreadable call)" } : { ...found, name: "" };
  }
}

function jsonArguments(text: string, from: number, name: string): FoundCall {
  if (text[from] === "{") {
    const end = endOfJson(text, from);
    return { name, arguments: text.slice(from, end), end };
  }
  const [rest] = text.slice(from).split("\n", 1);
  return { name, arguments: rest.replace(/\)[ `]*$/, ""), end: from + rest.length };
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

/** With no arguments, it is only an object that has a name, like a package.json. */
function bareCall(text: string, from: number): FoundCall {
  const found = jsonCall(text, from);
  return found.arguments ? found : { ...found, name: "" };
}

/** Reads arguments that stand in tags, each a name and its raw text, if that has an end. */
function tagged(parameter: RegExp): Form["read"] {
  return (text, from, name) => {
    const pairs: string[][] = [];
    let end = parameter.lastIndex = from;
    for (let match; (match = parameter.exec(text)); end = parameter.lastIndex) {
      pairs.push(match.slice(1));
    }
    return { name, arguments: JSON.stringify(Object.fromEntries(pairs)), end };
  };
}

/** Just past the brace that closes the object at `from`, or the end of the text. */
function endOfJson(text: string, from: number): number {
  let [depth, inString] = [0, false];
  for (let at = from; at < text.length; at++) {
    if (inString && text[at] === "\\") at++;
    else if (text[at] === '"') inString = !inString;
    else if (!inString && text[at] === "{") depth++;
    else if (!inString && text[at] === "}" && --depth === 0) return at + 1;
  }
  return text.length;
}

/** A fence runs to the line that closes it, or to the end of the text. */
const FENCE = /^ *(`{3,}|~{3,}(?!~))[^`\n]*\n.*?(?:^ *\1|(?!.))/;
const CODE = new RegExp(`${FENCE.source}|${/```.*?```|`[^`\n]*`/.source}`, "gms");

/** `text` at the same length, with its fenced and inline code turned into dots. */
export function withCodeBlanked(text: string): string {
  return text.replace(CODE, (code) => ".".repeat(code.length));
}
