/** The commands that report on the set-up and look after `.ibid`. */
import type { Statistics } from "../../rag.ts";
import { candidatesOf, endpointOf } from "../model/endpoint.ts";
import { INDEX_FILE, VECTORS_FILE } from "../rag/index_file.ts";
import { UsageError } from "../system/errors.ts";
import { granted } from "../system/permissions.ts";
import { removeDrafts } from "../system/store.ts";
import { count, formatBytes, someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { readinessOf } from "../workspace/documents/convert.ts";
import { DOCUMENTS_FILE } from "../workspace/documents/texts.ts";
import { lockForWriting } from "../workspace/in_place.ts";
import { Repository } from "../workspace/repository.ts";
import { sizeOfUndoData } from "../workspace/undo.ts";
import { STACKS, turnsOn } from "../workspace/writes.ts";
import type { Invocation } from "./invocation.ts";
import { renderPairs } from "./render.ts";
import { dim, green } from "./terminal.ts";

const FLAGS = {
  environment: "--allow-env",
  network: "--allow-net",
  saving: "--allow-write=.ibid",
  editing: "--allow-write=.",
};
const MAX_NAMED = 5;

export async function status(invocation: Invocation): Promise<void> {
  const { workspace, settings, workspace: { root } } = invocation;
  const statistics = await invocation.index.statistics();
  const endpoint = endpointOf(settings);
  const abilities: Record<string, boolean> = {
    environment: granted({ name: "env", variable: "IBID_PROVIDER" }),
    network: endpoint ? candidatesOf(endpoint).length > 0 : granted({ name: "net" }),
    saving: workspace.store.writable,
    editing: workspace.writable,
  };
  const { protocol, max_steps, input_limit, ignore, commands, check } = settings;
  const { provider = null, model = null, base_url = null, context_tokens = null } = endpoint ?? {};
  const server = { provider, model, base_url, context_tokens };
  const shown = { ...server, protocol, max_steps, input_limit, ignore, commands, check };
  const converters = await readinessOf(settings);
  // The index reports some of the workspace's omissions as its own.
  const left_out = [...new Set([...workspace.omissions(), ...invocation.index.unsearched()])];
  const around = Repository.around(root);
  const repository = around ? { top: around.top, is_shallow: around.isShallow() } : null;

  const undo_bytes = sizeOfUndoData(workspace.store);
  const data = {
    root,
    repository,
    ...statistics,
    undo_bytes,
    settings: shown,
    abilities,
    converters,
    left_out,
  };
  invocation.output(data, () => {
    const groups = Map.groupBy(converters, ({ program, cure }) => `${program} ${cure}`).values();
    const remark = repository?.is_shallow ? dim(" (a shallow clone)") : "";
    return renderPairs([
      ["root", root],
      ["repository", repository ? repository.top + remark : dim("none")],
      ["index", describeIndex(statistics)],
      [
        "undo",
        undo_bytes > 0 ? `${formatBytes(undo_bytes)} (ibid clean --undo deletes it)` : dim("none"),
      ],
      ...Map.groupBy(left_out, ({ reason }) => reason).entries().map(([reason, group]) => {
        const names = someOf(group.map(({ path }) => path), MAX_NAMED);
        return ["left out", `${names} ${dim(`(${reason})`)}`];
      }),
      ...Object.entries(shown).map(([key, value]) => [key, `${value ?? ""}` || dim("none")]),
      ...Object.entries(FLAGS).map(([name, flag]) => {
        return [name, abilities[name] ? green("granted") : dim(`needs ${flag}`)];
      }),
      ...groups.map((group) => {
        const [{ program, cure }] = group;
        return [
          program,
          `${group.map((one) => one.extension).join(" ")}: ${cure ? dim(cure) : green("ready")}`,
        ];
      }),
    ]);
  });
}

const CACHES = [INDEX_FILE, VECTORS_FILE, DOCUMENTS_FILE];
const NEEDS_WRITE = "Run Deno with --allow-write=.ibid.";

export async function index(invocation: Invocation): Promise<void> {
  const statistics = await invocation.index.build({ documents: invocation.flags.documents });
  if (!invocation.workspace.store.writable) warn(`The index was not saved. ${NEEDS_WRITE}`);
  invocation.output(statistics, () => `Indexed ${describeIndex(statistics)}.`);
}

export async function clean(
  { workspace, workspace: { store }, flags, output }: Invocation,
): Promise<void> {
  const caches = CACHES.filter((name) => store.stat(name));
  const stacks = flags.undo ? STACKS.filter((stack) => store.list(stack).length > 0) : [];
  const deleted = [...caches, ...stacks];
  if (deleted.length > 0 && !store.writable) throw new UsageError(`Cannot delete. ${NEEDS_WRITE}`);
  using _lock = stacks.length > 0 ? await lockForWriting(workspace) : undefined;
  for (const name of deleted) store.remove(name);
  const folders = [".", "undo", ...turnsOn(store, "undo").map((turn) => `undo/${turn}`)];
  for (const folder of store.writable ? folders : []) removeDrafts(store.locate(folder));
  output({ deleted }, () => {
    const index = caches.length > 0 ? "Deleted the index." : "No index is saved.";
    if (!flags.undo) return index;
    return `${index} ${stacks.length > 0 ? "Deleted the undo data." : "There is no undo data."}`;
  });
}

function describeIndex({ files, chunks, saved_bytes }: Statistics): string {
  const place = saved_bytes === null
    ? "in memory"
    : `${formatBytes(saved_bytes)} in .ibid/${INDEX_FILE}`;
  return `${count(files, "file")} as ${count(chunks, "chunk")}, ${place}`;
}
