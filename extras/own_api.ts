/** At its maker's own address, a provider speaks that maker's API, unless the user chose another. */
import type { Extra } from "../extra.ts";

/** Only chat completions take these, so a `body` that sets one was written for that API. */
const CHAT_FIELDS =
  /^(reasoning_effort|max_completion_tokens|response_format|verbosity|stream|stop|seed|.*_penalty)$/;

export const ownApi: Extra = {
  connect({ endpoint, settings }): void {
    const { own_api, base_url, body = {} } = settings.providers[endpoint.provider];
    const isForChat =
      Object.keys(body).some((field) => body[field] !== null && CHAT_FIELDS.test(field)) ||
      (own_api === "responses" && body.max_tokens);
    if (endpoint.base_url === base_url && !isForChat) endpoint.api ??= own_api;
  },
};
