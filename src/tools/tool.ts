/** What a tool is, how its arguments are checked, and how much its result may hold. */
import type { CodeIndex } from "../../rag.ts";
import type { Image, Message } from "../model/messages.ts";
import { parseArguments, signatureOf, type ToolDescription } from "../model/tool_description.ts";
import { Failure } from "../system/errors.ts";
import { MAX_RESULT_BYTES, MAX_RESULT_LINES, truncated } from "../system/limits.ts";
import { clip } from "../system/text.ts";
import type { Access } from "./access.ts";
import type { Guides } from "./guides.ts";

export interface ToolContext {
  index: CodeIndex;
  /** @internal Without it, no ignored file can be opened. */
  access?: Access;
  /** @internal */
  guides?: Guides;
  /** @internal Whether ibid made the call itself from the current file, so that the model need not have read it. */
  isOwnCall?: boolean;
  /** What the model said before its call. */
  reason?: string;
  signal?: AbortSignal;
}

export interface ToolOutput {
  /** What the model is told. */
  text: string;
  /** What it is shown too, if it can see. */
  image?: Image;
}

export interface Tool<Args extends object = object> extends ToolDescription {
  /** Gets checked arguments. Whatever it throws goes to the model as the result. */
  run(args: Args, context: ToolContext): string | ToolOutput | Promise<string | ToolOutput>;
}

export interface ToolResult extends ToolOutput {
  error: string | null;
  skipped?: Message["skipped"];
}

export function failed(cause: string): ToolResult {
  const error = withinHardLimit(cause);
  return { text: `Error: ${error}`, error };
}

export function checkArguments(tool: Tool, json: string): object {
  const refusal = (cause: string): Failure => new Failure(`${cause} Usage: ${signatureOf(tool)}`);
  const given = parseArguments(json);
  if (!given) throw refusal(`The arguments are not a JSON object: ${clip(json, 200)}`);
  // Dropping `offset` in silence would show the model other lines than it thinks it asked for.
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(tool.parameters, key));
  if (unknown !== undefined) throw refusal(`There is no argument "${clip(unknown, 80)}".`);
  const args: Record<string, unknown> = {};
  for (const [key, { type, optional }] of Object.entries(tool.parameters)) {
    const value = given[key];
    if (value === undefined || value === null || (optional && value === "")) {
      if (!optional) throw refusal(`The argument "${key}" is missing.`);
    } else if (type === "integer") {
      // Small models quote their numbers.
      if (!/^\d+$/.test(String(value))) throw refusal(`"${key}" must be a whole number.`);
      args[key] = Number(value);
    } else if (type === "boolean") {
      if (!/^(true|false)$/i.test(String(value))) throw refusal(`"${key}" must be true or false.`);
      args[key] = /^t/i.test(String(value));
    } else {
      if (typeof value === "object") throw refusal(`"${key}" must be a string.`);
      args[key] = String(value);
    }
  }
  return args;
}

/** Cuts an oversized result. Our own tools stay well within the limit, but a library user's may not. */
export function withinHardLimit(text: string): string {
  const lines = text.split("\n").map((line) => clip(line, MAX_RESULT_BYTES / 3));
  const room = { bytes: MAX_RESULT_BYTES * 1.25, lines: MAX_RESULT_LINES * 1.25 };
  const describeRest = (left: number): string =>
    `The last ${left} lines of a result were cut. Ask for less at a time.`;
  return truncated(lines, describeRest, room).join("\n");
}
