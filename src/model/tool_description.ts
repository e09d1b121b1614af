/** A tool as a model is told of it, and the arguments that the model writes for it. */
import { attempt } from "../system/errors.ts";

/** Code that handles arguments is recursive, and deeper ones could overflow the stack. */
const MAX_DEPTH = 20;

interface Parameter {
  type: "string" | "integer" | "boolean";
  optional?: boolean;
}

export interface ToolDescription {
  name: string;
  /** Sent with every request, so keep it short. It should explain the parameters too. */
  description: string;
  parameters: Record<string, Parameter>;
}

/** Such as `read_file(path, start_line?, end_line?)`. */
export function signatureOf({ name, parameters }: ToolDescription): string {
  const names = Object.entries(parameters).map(([key, { optional }]) => optional ? `${key}?` : key);
  return `${name}(${names.join(", ")})`;
}

/** A tool as JSON. APIs differ in the `field` that holds the JSON Schema of its parameters. */
export function describeTool(tool: ToolDescription, field = "parameters"): object {
  const entries = Object.entries(tool.parameters);
  const schema = {
    type: "object",
    properties: Object.fromEntries(entries.map(([key, { type }]) => [key, { type }])),
    required: entries.filter(([, { optional }]) => !optional).map(([key]) => key),
  };
  return { name: tool.name, description: tool.description, [field]: schema };
}

/** The arguments that a JSON text holds, if it is an object. */
export function parseArguments(json: string): Record<string, unknown> | undefined {
  const value = attempt(() => JSON.parse(json.trim() || "{}"));
  const isObject = value && typeof value === "object" && !Array.isArray(value);
  return isObject && !isTooDeep(value) ? value : undefined;
}

function isTooDeep(value: unknown, depth = 0): boolean {
  if (!value || typeof value !== "object") return false;
  return depth > MAX_DEPTH || Object.values(value).some((inner) => isTooDeep(inner, depth + 1));
}
