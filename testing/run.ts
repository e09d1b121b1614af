/** Runs the real loop in this process, and the real CLI in a child with a cleared environment. */
import { connect } from "../agent.ts";
import { openIndex } from "../rag.ts";
import { Conversation, type TurnEvent } from "../src/conversation/conversation.ts";
import type { TurnResult } from "../src/conversation/result.ts";
import type { Settings } from "../src/settings/shape.ts";
import type { Repo } from "./fixtures.ts";
import type { Json, ModelServer } from "./model_server.ts";

export type Turn = TurnResult & { events: TurnEvent[]; notices: string; streamed: string };

/** Starts a conversation with `server`, and returns the function that asks in it. */
export function talk(
  repo: Repo,
  server: ModelServer,
  settings: Partial<Settings> = {},
): (question?: string, options?: object) => Promise<Turn> {
  const index = openIndex(repo.root, { base_url: server.url, ...settings });
  const model = connect(index.workspace.settings);
  const conversation = new Conversation(index);
  return async (question = "unmatched", { onEvent, ...options }: Json = {}) => {
    const asked = conversation.ask(question, { model, ...options });
    const events: Json[] = await Array.fromAsync(asked, (event) => (onEvent?.(event), event));
    const all = (type: string): Json[] => events.filter((event) => event.type === type);
    const notices = all("notice").map((event) => event.message).join("\n");
    const streamed = all("answer_delta").map((event) => event.text).join("");
    return { ...events.at(-1).result, events, notices, streamed };
  };
}

export interface CliOptions {
  /** Deno's flags; `--allow-read` alone unless given. */
  allow?: string[];
  env?: Record<string, string>;
  input?: string;
}

export const ALL = ["--allow-all"];
const MAIN = `${import.meta.dirname}/../main.ts`;
const DENO_DIR: string = JSON.parse(new TextDecoder().decode(
  new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout,
)).denoDir;

export function commandLine(
  repo: Repo,
  args: string[],
  options: CliOptions = {},
): Deno.CommandOptions {
  return {
    args: ["run", "--quiet", ...options.allow ?? ["--allow-read"], MAIN, ...args],
    cwd: repo.root,
    clearEnv: true,
    env: { DENO_DIR, HOME: `${repo.base}/home`, ...options.env },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  };
}

export function start(repo: Repo, args: string[], options: CliOptions = {}): Deno.ChildProcess {
  return new Deno.Command(Deno.execPath(), commandLine(repo, args, options)).spawn();
}

export interface Outcome {
  code: number;
  out: string;
  err: string;
  json: Json;
}

export async function finish(child: Deno.ChildProcess, input = ""): Promise<Outcome> {
  // The child may rightly leave before it has read everything.
  const written = new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
  const [{ code, stdout, stderr }] = await Promise.all([child.output(), written]);
  const [out, err] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  return {
    code,
    out,
    err,
    get json(): Json {
      return JSON.parse(out);
    },
  };
}

export function ibid(repo: Repo, args: string[], options: CliOptions = {}): Promise<Outcome> {
  return finish(start(repo, args, options), options.input);
}

export interface Served extends AsyncDisposable {
  /** As the server printed it, token and all. */
  url: string;
  /** POSTs `body` as JSON, or GETs without one. */
  send(path: string, body?: unknown, init?: RequestInit): Promise<Response>;
  json(path: string, body?: unknown): Promise<Json>;
}

export async function serve(
  repo: Repo,
  args: string[] = [],
  options: CliOptions = {},
): Promise<Served> {
  const allow = ["--allow-read", "--allow-env", "--allow-net=127.0.0.1"];
  const child = start(repo, ["serve", "--port", "0", ...args], { allow, ...options });
  let url = "";
  for await (const piece of child.stdout.values({ preventCancel: true })) {
    if ((url += new TextDecoder().decode(piece)).includes("\n")) break;
  }
  const [origin, token] = url.trim().split("/#token=");
  const send: Served["send"] = (path, body, init) =>
    fetch(`${origin}/api/${path}`, {
      ...body !== undefined && { method: "POST", body: JSON.stringify(body) },
      ...init,
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        ...init?.headers,
      },
    });
  return {
    url: url.trim(),
    send,
    json: async (path, body) => await (await send(path, body)).json(),
    async [Symbol.asyncDispose](): Promise<void> {
      child.kill();
      await Promise.all([
        child.stdin.close(),
        child.stdout.cancel(),
        child.stderr.cancel(),
        child.status,
      ]);
    },
  };
}
