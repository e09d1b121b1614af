/** A conversation, in the one form that every provider and protocol is translated from. */
import type { ToolOutput } from "../tools/tool.ts";

export interface ToolCall {
  id: string;
  name: string;
  /** JSON as the model wrote it, which may be malformed. */
  arguments: string;
  /** What the provider wants back with this call, such as a signature. */
  carried?: Record<string, unknown>;
}

export interface Message {
  /** `material` is the repository's text, sent as the user's. Like a tool's result, it may shrink. */
  role: "system" | "user" | "material" | "assistant" | "tool";
  content: string;
  /** Never dropped to save room. */
  pinned?: boolean;
  /** Of an assistant: the calls that it makes. */
  calls?: ToolCall[];
  /** Of an assistant: what the provider wants back as it came, such as reasoning. */
  carried?: Record<string, unknown>;
  /** Of a tool: the call that this answers. */
  answers?: Pick<ToolCall, "id" | "name">;
  /** Of a tool: what a model that can see is shown. It goes when the result shrinks. */
  images?: NonNullable<ToolOutput["image"]>[];
}

export function isResult({ role }: Message): boolean {
  return role === "tool" || role === "material";
}

/** Fills each `{{name}}` of a prompt in one pass, so that a value is never read as a template. */
export function fill(template: string, values: Record<string, string> = {}): string {
  return template.trim().replace(/\{\{(\w+)\}\}/g, (slot, name) => values[name] ?? slot);
}
