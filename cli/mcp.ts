import { McpServer } from "../server/mcp.ts";
import { readLine } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { print } from "./terminal.ts";

export async function mcp(invocation: Invocation): Promise<void> {
  invocation.expect();
  const server = new McpServer(invocation.index);
  // Lines are read while calls run, so that one can be cancelled.
  const pending = new Set<Promise<unknown>>();
  for (let line; (line = await readLine("")) !== undefined;) {
    if (!line.trim()) continue;
    const reply = server.receive(line).then((message) => message && print(JSON.stringify(message)));
    pending.add(reply);
    reply.then(() => pending.delete(reply));
  }
  await Promise.all(pending);
}
