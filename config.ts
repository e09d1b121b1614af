/** The settings: their shape, the defaults that config.yaml holds, and the check of each value. */
import { parse } from "@std/yaml/parse";
import bundled from "./config.yaml" with { type: "text" };
import { messageOf, UsageError } from "./workspace/errors.ts";
import { nearest } from "./workspace/text.ts";

/** One row of the `providers` table. config.yaml explains each field. */
export interface Provider {
  base_url?: string;
  api?: string;
  own_api?: string;
  other_ports?: number[];
  headers?: Record<string, string>;
  key_env?: string;
  url_env?: string;
  model_env?: string;
  needs_key?: boolean;
  is_local?: boolean;
  model?: string;
  context_tokens?: number;
  body?: Record<string, unknown>;
  assistant?: Record<string, unknown>;
  embedding_batch?: number;
}

export type EmbeddingSettings = Partial<
  Record<"provider" | "base_url" | "api_key" | "model" | "rerank_url" | "rerank_model", string>
>;

/** Every setting. config.yaml explains each one. */
export interface Settings {
  provider: string | null;
  model: string | null;
  base_url: string | null;
  api_key: string | null;
  headers: Record<string, string> | null;
  protocol: "auto" | "native" | "text";
  small_model: boolean | null;
  temperature: number | null;
  reasoning_effort: string | null;
  system_prompt: string | null;
  input_limit: number;
  max_steps: number;
  max_edit_steps: number;
  context_tokens: number | null;
  max_files: number;
  max_file_bytes: number;
  max_index_bytes: number;
  timeout_seconds: number;
  commands: string[];
  command_seconds: number;
  check: string | null;
  max_repairs: number;
  inferred_checks: { file: string; holding?: string; command: string }[];
  ignore: string[];
  skip: string[];
  keep_tracked: string[];
  embedding: EmbeddingSettings | null;
  converters: Record<string, string[]>;
  converter_seconds: number;
  providers: Record<string, Provider>;
}

export const VERSION = "1.1.0";

export const DEFAULTS = parse(bundled) as Settings;

/** Names match however their makers spell them: llama.cpp, LM Studio. */
export function isSameProvider(a: string, b: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[ ._-]/g, "");
  return plain(a) === plain(b);
}

/** A key, headers, a URL and a model belong to one server. Choosing another leaves them behind. */
export function withoutStaleChoices(settings: Settings, next: Partial<Settings>): Settings {
  if (settings.provider && next.provider && !isSameProvider(next.provider, settings.provider)) {
    return { ...settings, api_key: null, headers: null, base_url: null, model: null };
  }
  const hostOf = (url: string | null = null): string | undefined =>
    url?.match(/^(?:\w+:\/\/)?[^/]*/)?.[0];
  const hasServer = settings.provider || settings.base_url;
  const moves = next.base_url && hostOf(next.base_url) !== hostOf(settings.base_url);
  return hasServer && moves ? { ...settings, api_key: null, headers: null } : settings;
}

/** `layer` over `below`. Tables are added to, and so is `ignore`. */
export function applyLayer(below: Settings, layer: Partial<Settings>): Settings {
  const providers = { ...below.providers };
  for (const [name, row] of Object.entries(layer.providers ?? {})) {
    // These two hold only at the address that they were written for.
    const { own_api: _api, other_ports: _ports, ...anywhere } = providers[name] ?? {};
    const moves = row.base_url && row.base_url !== anywhere.base_url;
    providers[name] = { ...moves ? anywhere : providers[name], ...row };
  }
  const ignore = [...below.ignore, ...layer.ignore ?? []];
  const converters = { ...below.converters };
  for (const [ending, command] of Object.entries(layer.converters ?? {})) {
    converters[ending.replace(/^\*?\./, "")] = command;
  }
  // Whoever limits the steps means that for edits too, unless they say otherwise.
  const max_edit_steps = layer.max_edit_steps ?? layer.max_steps ?? below.max_edit_steps;
  return {
    ...withoutStaleChoices(below, layer),
    ...layer,
    max_edit_steps,
    providers,
    ignore,
    converters,
  };
}

/** Returns the value in its normal form, or throws. */
type Rule = (value: unknown, key: string) => unknown;

class WrongSetting extends Error {
  constructor(message: string, readonly key: string) {
    super(message);
  }
}

const rule = (expected: string, holds: (value: unknown) => boolean): Rule => (value, key) => {
  if (holds(value)) return value;
  const isQuoted = typeof value === "string" && holds(Number(value));
  throw new WrongSetting(`${key} must be ${expected}${isQuoted ? ", with no quotes" : ""}.`, key);
};
const isText = (value: unknown): boolean => typeof value === "string";
const isMapping = (value: unknown): boolean => (value as object)?.constructor === Object;

const text = rule("text", isText);
const flag = rule("true or false", (value) => typeof value === "boolean");
const mapping = rule("a mapping of keys to values", isMapping);
const list = rule(
  "a list of texts",
  (value) => Array.isArray(value) && value.every(isText),
);
const whole = (least: number, most = 1e12): Rule =>
  rule(
    `a whole number from ${least} ${most < 1e12 ? `to ${most}` : "up"}`,
    (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
  );
const between = (least: number, most: number): Rule =>
  rule(
    `a number from ${least} to ${most}`,
    (value) => typeof value === "number" && value >= least && value <= most,
  );
const oneOf = (...choices: string[]): Rule => (value, key) =>
  rule(`one of ${choices.join(", ")}`, (word) => choices.includes(word as string))(
    String(value).toLowerCase(),
    key,
  );

/** A mapping whose keys the user chooses. A key with no value is as good as absent. */
const table = (ruleFor: (name: string, key: string) => Rule): Rule => (value, key) => {
  const entries = Object.entries(mapping(value, key || "the file") as object);
  return Object.fromEntries(entries.flatMap(([written, item]) => {
    const name = written.toLowerCase();
    const path = key ? `${key}.${name}` : name;
    const check = ruleFor(name, path);
    return item === null || item === undefined ? [] : [[name, check(item, path)]];
  }));
};
const fields = (rules: Record<string, Rule>): Rule =>
  table((name, key) => {
    if (Object.hasOwn(rules, name)) return rules[name];
    throw new WrongSetting(
      `there is no setting ${key}. Did you mean ${nearest(name, Object.keys(rules), 1)}?`,
      key,
    );
  });

const headers = table((name) =>
  rule(
    "one line of ASCII text, under a name with no spaces",
    (value) => /^[\w.-]+$/.test(name) && isText(value) && /^[ -~]*$/.test(`${value}`),
  )
);

const PROVIDER: Record<keyof Provider, Rule> = {
  base_url: text,
  api: (value, key) => (text(value, key) as string).toLowerCase(),
  own_api: text,
  other_ports: rule("a list of ports", (all) => Array.isArray(all) && all.every(Number.isInteger)),
  headers,
  key_env: text,
  url_env: text,
  model_env: text,
  needs_key: flag,
  is_local: flag,
  model: text,
  context_tokens: whole(1024),
  body: mapping,
  assistant: mapping,
  embedding_batch: whole(1),
};

const SETTINGS: Record<keyof Settings, Rule> = {
  provider: (value, key) => (text(value, key) as string).toLowerCase(),
  model: text,
  base_url: text,
  api_key: text,
  headers,
  protocol: oneOf("auto", "native", "text"),
  small_model: flag,
  temperature: between(0, 2),
  reasoning_effort: text,
  system_prompt: text,
  input_limit: whole(0),
  max_steps: whole(1, 200),
  max_edit_steps: whole(1, 200),
  context_tokens: whole(1024),
  max_files: whole(1),
  max_file_bytes: whole(1),
  max_index_bytes: whole(1),
  timeout_seconds: between(0.1, 86_400),
  commands: list,
  command_seconds: between(0.1, 86_400),
  check: text,
  max_repairs: whole(0, 10),
  inferred_checks: rule(
    "a list of mappings, each with a file and a command",
    (rows) => Array.isArray(rows) && rows.every((row) => isText(row?.file) && isText(row.command)),
  ),
  ignore: list,
  skip: list,
  keep_tracked: list,
  embedding: fields({
    provider: text,
    base_url: text,
    api_key: text,
    model: text,
    rerank_url: text,
    rerank_model: text,
  }),
  converters: table(() => list),
  converter_seconds: between(0.1, 86_400),
  providers: table(() => fields(PROVIDER)),
};

/** `source` names where the values came from, and `bytes` is that file, for the message. */
export function checkSettings(
  values: unknown,
  source: string,
  bytes?: Uint8Array,
): Partial<Settings> {
  try {
    return fields(SETTINGS)(values ?? {}, "") as Partial<Settings>;
  } catch (error) {
    if (!(error instanceof WrongSetting)) throw error;
    const advice = bytes ? ` Correct line ${lineOf(error.key, bytes)}.` : "";
    throw new UsageError(`In ${source}, ${error.message}${advice}`);
  }
}

/** Where a key such as `embedding.model` is written, or else the last part of it that is found. */
function lineOf(key: string, bytes: Uint8Array): number {
  const lines = new TextDecoder().decode(bytes).toLowerCase().split("\n");
  let found = 0;
  for (const [depth, name] of key.split(".").entries()) {
    const names = lines.map((line) => (depth ? line.trim() : line).replace(/["']|\s?:.*/gs, ""));
    found = Math.max(found, names.indexOf(name, found));
  }
  return found + 1;
}

export function parseSettings(bytes: Uint8Array, file: string): Partial<Settings> {
  return checkSettings(parseYaml(bytes, file), file, bytes);
}

/** What comes along from a web page, and gets only a puzzling message from the parser. */
const PASTED = [[/^```/m, "a Markdown fence"], [/:\u00a0|^ *\u00a0/m, "a no-break space"]] as const;

export function parseYaml(bytes: Uint8Array, file: string): unknown {
  if (bytes.includes(0)) throw new UsageError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const text = new TextDecoder().decode(bytes);
  try {
    return parse(text);
  } catch (error) {
    const pasted = PASTED.find(([pattern]) => pattern.test(text));
    if (pasted) {
      throw new UsageError(`${file} is not valid YAML: it has ${pasted[1]}. Remove that.`);
    }
    // The lines after the first quote the file, which may hold a key.
    const [cause] = messageOf(error).split("\n");
    throw new UsageError(
      `${file} is not valid YAML: ${cause.replace(/:$/, "")}. Correct that line.`,
    );
  }
}
