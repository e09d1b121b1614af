/** The chat APIs, by the name that a provider's `api` gives. A new one is a file here, and a row. */
import { UsageError } from "../../system/errors.ts";
import type { Endpoint } from "../endpoint.ts";
import { chatCompletions } from "./chat_completions.ts";
import type { Dialect } from "./dialect.ts";

const DIALECTS: Record<string, () => Dialect | Promise<Dialect>> = {
  openai: () => chatCompletions,
  ollama: async () => (await import("./ollama.ts")).ollama,
  anthropic: async () => (await import("./anthropic.ts")).anthropic,
  responses: async () => (await import("./responses.ts")).responses,
};

export async function dialectOf({ api = "openai" }: Endpoint): Promise<Dialect> {
  if (Object.hasOwn(DIALECTS, api)) return await DIALECTS[api]();
  const choices = Object.keys(DIALECTS).join(", ");
  throw new UsageError(`There is no api named ${api}. Choose from: ${choices}.`);
}
