/** Ollama's own chat API. */
import type { Extra } from "../../extra.ts";

export const ollama: Extra = {
  dialects: { ollama: async () => (await import("../../src/model/dialects/ollama.ts")).dialect },
};
