/** The commands that report on the set-up and look after `.ibid`. */
import type { Invocation } from "../../extra.ts";
import { candidatesOf } from "../../extras/discovery/ports.ts";
import { buildIndex, type Statistics, statisticsOf } from "../../extras/shared/indexing.ts";
import { renderPairs } from "../../extras/shared/screen.ts";
import { endpointOf } from "../model/endpoint.ts";
import { INDEX_FILE } from "../rag/index_file.ts";
import { UsageError, warn } from "../system/errors.ts";
import { runProgram } from "../system/programs.ts";
import { removeDrafts } from "../system/store.ts";
import { granted } from "../system/system.ts";
import { count, formatBytes, someOf } from "../system/text.ts";
import { adviceFor } from "../workspace/documents/convert.ts";
import script from "../workspace/documents/describe_data.py" with { type: "text" };
import type { Workspace } from "../workspace/workspace.ts";
import { dim, green } from "./terminal.ts";

const FLAGS = {
  environment: "--allow-env",
  network: "--allow-net",
  saving: "--allow-write=.ibid",
  editing: "--allow-write=.",
};
const PROBE_SECONDS = 10;
const MAX_NAMED = 5;

interface Readiness {
  extension: string;
  program: string;
  ready: boolean;
  cure: string | null;
}

export async function status(invocation: Invocation): Promise<void> {
  const { workspace, settings, workspace: { root } } = invocation;
  const statistics = await statisticsOf(invocation.index);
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
  const converters = await readiness(workspace);
  // The index counts what is unreadable among its own omissions.
  const unlisted = workspace.omissions().filter(({ reason }) => reason !== "unreadable");
  const left_out = [...unlisted, ...invocation.index.unsearched()];

  const data = { root, ...statistics, settings: shown, abilities, converters, left_out };
  invocation.output(data, () => {
    const groups = Map.groupBy(converters, ({ program, cure }) => `${program} ${cure}`).values();
    return renderPairs([
      ["root", root],
      ["index", describeIndex(statistics)],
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

/** Starts each program once. The bundled script is also asked which libraries it lacks. */
function readiness(workspace: Workspace): Promise<Readiness[]> {
  const probes = new Map<string, Promise<string | undefined>>();
  const rows = Object.entries(workspace.settings.converters).filter(([, command]) =>
    command.length > 0
  );
  return Promise.all(rows.map(async ([extension, command]) => {
    const [program] = command;
    const words = command.includes("{script}")
      ? command.slice(0, command.indexOf("{script}") + 1)
      : [program, "--version"];
    if (!probes.has(`${words}`)) probes.set(`${words}`, probe(workspace, words));
    const said = await probes.get(`${words}`);
    const lacking = said?.split("\n").find((line) => line.startsWith(`.${extension} `))?.replace(
      /^\S+ /,
      "",
    );
    const cure = said === undefined ? adviceFor(program) : lacking ?? null;
    return { extension, program, ready: cure === null, cure };
  }));
}

/** What a program prints, or undefined if it cannot be started. */
async function probe({ settings }: Workspace, words: string[]): Promise<string | undefined> {
  let said = "";
  const options = {
    cwd: "/",
    seconds: PROBE_SECONDS,
    settings,
    onOutput: (text: string) => said += text,
  };
  return await runProgram(words.map((word) => word === "{script}" ? script : word), options).then(
    () => said,
    () => undefined,
  );
}

const CACHES = [INDEX_FILE, "vectors.json", "documents.json"];
const NEEDS_WRITE = "Run Deno with --allow-write=.ibid.";

export async function index(invocation: Invocation): Promise<void> {
  const statistics = await buildIndex(invocation.index, { documents: invocation.flags.documents });
  if (!invocation.workspace.store.writable) warn(`The index was not saved. ${NEEDS_WRITE}`);
  invocation.output(statistics, () => `Indexed ${describeIndex(statistics)}.`);
}

export function clean(invocation: Invocation): void {
  const { store } = invocation.workspace;
  const deleted = CACHES.filter((name) => store.stat(name)?.size !== undefined);
  if (deleted.length > 0 && !store.writable) {
    throw new UsageError(`Cannot delete the index. ${NEEDS_WRITE}`);
  }
  for (const name of deleted) store.remove(name);
  const folders = [".", ...store.list("undo").map((turn) => `undo/${turn}`)];
  for (const folder of store.writable ? folders : []) removeDrafts(store.locate(folder));
  invocation.output(
    { deleted },
    () => deleted.length > 0 ? "Deleted the index." : "No index is saved.",
  );
}

function describeIndex({ files, chunks, saved_bytes }: Statistics): string {
  const place = saved_bytes === null
    ? "in memory"
    : `${formatBytes(saved_bytes)} in .ibid/${INDEX_FILE}`;
  return `${count(files, "file")} as ${count(chunks, "chunk")}, ${place}`;
}
