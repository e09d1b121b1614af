import { startServer } from "../server/http.ts";
import { Failure, UsageError } from "../workspace/errors.ts";
import { granted } from "../workspace/permissions.ts";
import { type Invocation, openRepository } from "./invocation.ts";
import { dim, note, print } from "./terminal.ts";

const DEFAULT_PORT = 4243;

export async function serve(invocation: Invocation): Promise<void> {
  invocation.expect();
  const { index, flags } = invocation;
  const { port = DEFAULT_PORT } = flags;
  if (port > 65_535) throw new UsageError("--port needs a number from 0 to 65535.");
  if (!granted({ name: "net", host: `127.0.0.1:${port}` })) {
    throw new UsageError("Cannot listen. Run Deno with --allow-net=127.0.0.1.");
  }
  try {
    const { url, finished } = startServer(index, port, (folder) => openRepository(folder, flags));
    print(url);
    note(dim("Open that address in a browser. Ctrl-C stops the server."));
    await finished;
  } catch (error) {
    if (!(error instanceof Deno.errors.AddrInUse)) throw error;
    throw new Failure(`Port ${port} is in use. Name another with --port, or 0 for any free one.`);
  }
}
