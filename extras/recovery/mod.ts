/** When a request fails, tries it again: later, shorter, or without what the server refuses. */
import type { Extra } from "../../extra.ts";
import type { Events } from "../../src/agent/events.ts";

export const recovery: Extra = {
  connect(client): void {
    client.recover = async function* (failure): Events<void> {
      yield* (await import("../../src/model/quirks.ts")).recover(client, failure);
    };
  },
};
