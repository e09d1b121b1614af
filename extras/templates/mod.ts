/**
 * Shows a reply as it streams. That means knowing what chat templates make a model write, and a server
 * may fail to take out: reasoning, and calls in the forms that the model was trained on.
 */
import type { Extra } from "../../extra.ts";

export const templates: Extra = {
  connect(client): void {
    client.markupFor = async (draft) =>
      (await import("../../src/model/live_text.ts")).markupFor(draft, client.endpoint);
  },
};
