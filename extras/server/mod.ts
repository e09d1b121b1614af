/** The web page and the HTTP API. */
import type { Extra } from "../../extra.ts";

export const server: Extra = {
  commands: {
    serve: {
      usage: "",
      summary: "the web page and the HTTP API, on loopback",
      group: "Manage",
      flags: { port: { value: "PORT", summary: "0 takes any free one" } },
      run: async (invocation) => (await import("../../src/server/http.ts")).serve(invocation),
    },
  },
};
