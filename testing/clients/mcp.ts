// deno-lint-ignore-file no-import-prefix -- in deno.json, these would be compiled into the product
import { assertEquals, assertMatch } from "@std/assert";
import { Client } from "npm:@modelcontextprotocol/client@2.6.0";
import { StdioClientTransport } from "npm:@modelcontextprotocol/client@2.6.0/stdio";
import { Client as OldClient } from "npm:@modelcontextprotocol/sdk@1.32.3/client/index.js";
import { StdioClientTransport as OldTransport } from "npm:@modelcontextprotocol/sdk@1.32.3/client/stdio.js";
import { Repo } from "../fixtures.ts";
import { commandLine } from "../run.ts";

/** The official SDK's clients, of both generations, against the real command. */

const INFO = { name: "test", version: "1" };
const CLIENTS = {
  "a handshake": () => [new OldClient(INFO), OldTransport],
  "2026-07-28": () => [
    new Client(INFO, { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    StdioClientTransport,
  ],
};

for (const [style, make] of Object.entries(CLIENTS)) {
  Deno.test(`the SDK's client lists and calls tools, with ${style}`, async () => {
    using repo = new Repo({ "retry.ts": "export function retry() {}\n" });
    const [client, Transport] = make();
    const { args, cwd, env } = commandLine(repo, ["mcp"]);
    await client.connect(new Transport({ command: Deno.execPath(), args, cwd, env }));
    const { tools } = await client.listTools();
    const { content } = await client.callTool({ name: "trace", arguments: { symbol: "retry" } });
    await client.close();
    assertEquals(tools.filter(({ name }) => /edit|write|run|remember/.test(name)), []);
    assertMatch(content[0].text, /retry.ts:1: export function retry/);
  });
}
