/** When a request fails, tries it again: later, shorter, or without what the server refuses. */
import type { Events } from "../../agent/events.ts";
import type { Extra } from "../../extra.ts";

export const recovery: Extra = {
  connect(client): void {
    client.recover = async function* (failure): Events<void> {
      yield* (await import("./recover.ts")).recover(client, failure);
    };
  },
};
