/** `serve` and `mcp`, through which a browser and other programs use ibid. */
import { startServer } from "../server/http.ts";
import { McpServer } from "../server/mcp.ts";
import { Project } from "../server/project.ts";
import { Failure, UsageError } from "../system/errors.ts";
import { granted } from "../system/permissions.ts";
import { readLine } from "./input.ts";
import { type Invocation, settingsFor } from "./invocation.ts";
import { dim, note, print } from "./terminal.ts";

const DEFAULT_PORT = 4243;

export async function serve({ index, flags, warnings }: Invocation): Promise<void> {
  const { port = DEFAULT_PORT } = flags;
  if (port > 65_535) throw new UsageError("--port needs a number from 0 to 65535.");
  if (!granted({ name: "net", host: `127.0.0.1:${port}` })) {
    throw new UsageError("Cannot listen. Run Deno with --allow-net=127.0.0.1.");
  }
  const project = new Project(index, [...warnings], (folder) => settingsFor(folder, flags));
  try {
    const { url, finished } = startServer(project, port);
    print(url);
    note(dim("Open that address in a browser. Ctrl-C stops the server."));
    await finished;
  } catch (error) {
    if (!(error instanceof Deno.errors.AddrInUse)) throw error;
    throw new Failure(`Port ${port} is in use. Name another with --port, or 0 for any free one.`);
  }
}

export async function mcp({ index }: Invocation): Promise<void> {
  const server = new McpServer(index);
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
