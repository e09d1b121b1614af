/** The Model Context Protocol, through which other agents use the read-only tools. */
import type { Extra } from "../../extra.ts";

export const mcp: Extra = {
  commands: {
    mcp: {
      usage: "",
      summary: "the read-only tools, over MCP on standard input and output",
      group: "Manage",
      run: async (invocation) => (await import("../../src/server/mcp.ts")).mcp(invocation),
    },
  },
};
