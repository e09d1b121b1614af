/** Reports on the set-up: the index, the settings in force, and what Deno's permissions allow. */
import { endpointOf, hostOf } from "../agent/endpoint.ts";
import { cureFor } from "../workspace/convert.ts";
import script from "../workspace/describe_data.py" with { type: "text" };
import { granted } from "../workspace/permissions.ts";
import { runProgram } from "../workspace/programs.ts";
import { someOf } from "../workspace/warnings.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Invocation } from "./invocation.ts";
import { describeIndex } from "./manage.ts";
import { renderPairs } from "./render.ts";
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
  invocation.expect();
  const { workspace, settings, workspace: { root } } = invocation;
  const statistics = await invocation.index.statistics();
  const endpoint = endpointOf(settings);
  const abilities: Record<string, boolean> = {
    environment: granted({ name: "env", variable: "IBID_PROVIDER" }),
    network: granted({ name: "net", host: endpoint && hostOf(endpoint) }),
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
    const cure = said === undefined ? cureFor(program) : lacking ?? null;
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
