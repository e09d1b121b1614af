/** The commands that look after the index and report on the set-up. */
import { endpointOf, hostOf } from "../agent/endpoint.ts";
import type { Statistics } from "../rag/index.ts";
import { INDEX_FILE, VECTORS_FILE } from "../rag/store.ts";
import { UsageError } from "../workspace/errors.ts";
import { granted } from "../workspace/permissions.ts";
import { count, formatBytes } from "../workspace/text.ts";
import type { Invocation } from "./invocation.ts";
import { renderPairs } from "./render.ts";
import { dim, green, warn } from "./terminal.ts";

const NEEDS_WRITE = "Run Deno with --allow-write=.ibid.";

export async function index(invocation: Invocation): Promise<void> {
  invocation.expect();
  const statistics = invocation.index.statistics();
  await invocation.index.dense?.update(invocation.index.refresh().data);
  invocation.output(statistics, () => `Indexed ${describe(statistics)}.`);
  if (!invocation.workspace.store.writable) warn(`The index was not saved. ${NEEDS_WRITE}`);
}

export function clean(invocation: Invocation): void {
  invocation.expect();
  const { store } = invocation.workspace;
  const deleted = [INDEX_FILE, VECTORS_FILE].filter((name) => store.size(name) !== undefined);
  if (deleted.length > 0 && !store.writable) {
    throw new UsageError(`Cannot delete the index. ${NEEDS_WRITE}`);
  }
  for (const name of deleted) store.remove(name);
  invocation.output(
    { deleted },
    () => deleted.length > 0 ? "Deleted the index." : "No index is saved.",
  );
}

export function status(invocation: Invocation): void {
  invocation.expect();
  const { workspace: { root, store }, settings } = invocation;
  const statistics = invocation.index.statistics();
  const endpoint = endpointOf(settings);
  const abilities = {
    environment: granted({ name: "env", variable: "IBID_PROVIDER" }),
    network: granted({ name: "net", host: endpoint && hostOf(endpoint) }),
    saving: store.writable,
  };
  const flags = {
    environment: "--allow-env",
    network: "--allow-net",
    saving: "--allow-write=.ibid",
  };
  const { protocol, max_steps, input_limit, ignore } = settings;
  const { provider = null, model = null, base_url = null, context_tokens = null } = endpoint ?? {};
  const shown = {
    provider,
    model,
    base_url,
    context_tokens,
    protocol,
    max_steps,
    input_limit,
    ignore,
  };

  invocation.output({ root, ...statistics, settings: shown, abilities }, () =>
    renderPairs([
      ["root", root],
      ["index", describe(statistics)],
      ...Object.entries(shown).map((
        [key, value],
      ): [string, string] => [key, `${value ?? ""}` || dim("none")]),
      ...Object.entries(flags).map(([name, flag]): [string, string] => [
        name,
        abilities[name as keyof typeof flags] ? green("granted") : dim(`needs ${flag}`),
      ]),
    ]));
}

function describe({ files, chunks, saved_bytes }: Statistics): string {
  const place = saved_bytes === null
    ? "in memory"
    : `${formatBytes(saved_bytes)} in .ibid/${INDEX_FILE}`;
  return `${count(files, "file")} as ${count(chunks, "chunk")}, ${place}`;
}
