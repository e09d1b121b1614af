/** What a tool is: one plain value with a name, a description, parameters and a function. */
import type { CodeIndex } from "../rag/index.ts";

export interface Parameter {
  type: "string" | "integer";
  optional?: boolean;
}

export interface ToolContext {
  index: CodeIndex;
  signal?: AbortSignal;
}

export interface ToolOutput {
  /** What the model is told. */
  text: string;
  /** What it is shown too, if it can see. */
  image?: { type: string; base64: string };
}

export interface Tool<Args extends object = object> {
  name: string;
  /** Sent with every request, so keep it short. It should explain the parameters too. */
  description: string;
  parameters: Record<string, Parameter>;
  /** Gets checked arguments. Whatever it throws goes to the model as the result. */
  run(args: Args, context: ToolContext): string | ToolOutput | Promise<string | ToolOutput>;
}

/** Such as `read_file(path, start_line?, end_line?)`. */
export function signatureOf({ name, parameters }: Tool): string {
  const names = Object.entries(parameters).map(([key, { optional }]) => optional ? `${key}?` : key);
  return `${name}(${names.join(", ")})`;
}

/** The parameters as JSON Schema. */
export function schemaOf({ parameters }: Tool): object {
  const entries = Object.entries(parameters);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([key, { type }]) => [key, { type }])),
    required: entries.filter(([, { optional }]) => !optional).map(([key]) => key),
  };
}
