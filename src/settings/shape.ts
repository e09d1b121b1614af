/** The settings: their shape, the defaults that config.yaml holds, and how one layer goes over another. */
import { nearest } from "../system/text.ts";
import defaults from "./defaults.ts";
import { isSameServer } from "./keys.ts";

export class WrongSetting extends Error {
  constructor(readonly key: string, message: string) {
    super(message);
  }
}

/** Returns the value in its normal form, or throws. Each rule gives its setting its type, too. */
type Rule<Value> = (value: unknown, key: string) => Value;
type Table<Value> = Record<string, Value>;
type Shape<Rules> = {
  [Name in keyof Rules]: Rules[Name] extends Rule<infer Value> ? Value : never;
};

function rule<Value>(expected: string, holds: (value: unknown) => boolean): Rule<Value> {
  return (value, key) => {
    if (holds(value)) return value as Value;
    const isQuoted = typeof value === "string" && holds(Number(value));
    throw new WrongSetting(key, `${key} must be ${expected}${isQuoted ? ", with no quotes" : ""}.`);
  };
}

const isText = (value: unknown): boolean => typeof value === "string";
const isBetween = (value: unknown, least: number, most: number): boolean =>
  typeof value === "number" && value >= least && value <= most;
const text = rule<string>("text", isText);
const word: Rule<string> = (value, key) => text(value, key).toLowerCase();
const flag = rule<boolean>("true or false", (value) => typeof value === "boolean");
const isMapping = (value: unknown): boolean => value?.constructor === Object;
const mapping = rule<Table<unknown>>("a mapping of keys to values", isMapping);
const listOf = <Item>(items: string, holds: (item: unknown) => boolean): Rule<Item[]> =>
  rule(`a list of ${items}`, (value) => Array.isArray(value) && value.every(holds));
const texts = listOf<string>("texts", isText);
const between = (least: number, most: number): Rule<number> =>
  rule(
    `a number from ${least} to ${most}`,
    (n) => isBetween(n, least, most),
  );
const seconds = between(0.1, 86_400);
/** This only widens the type, since `table` drops a null before any rule sees it. */
const orNull = <Value>(check: Rule<Value>): Rule<Value | null> => check;

function whole(least: number, most = 1e12): Rule<number> {
  const expected = `a whole number from ${least} ${most < 1e12 ? `to ${most}` : "up"}`;
  return rule(expected, (n) => Number.isInteger(n) && isBetween(n, least, most));
}

function oneOf<Choice extends string>(...choices: Choice[]): Rule<Choice> {
  const isChoice = (value: unknown): boolean => choices.includes(value as Choice);
  const check = rule<Choice>(`one of ${choices.join(", ")}`, isChoice);
  return (value, key) => check(String(value).toLowerCase(), key);
}

/** A mapping whose keys the user chooses. A key with no value is dropped. */
function table<Value>(
  ruleFor: (name: string, key: string) => Rule<Value>,
): Rule<Table<Value>> {
  return (value, key) => {
    const entries = Object.entries(mapping(value, key || "the file"));
    return Object.fromEntries(entries.flatMap(([written, item]) => {
      const name = written.toLowerCase();
      const path = key ? `${key}.${name}` : name;
      const check = ruleFor(name, path);
      return item === null || item === undefined ? [] : [[name, check(item, path)]];
    }));
  };
}

function fields<Rules extends Table<Rule<unknown>>>(
  rules: Rules,
): Rule<Partial<Shape<Rules>>> {
  return table((name, key) => {
    if (Object.hasOwn(rules, name)) return rules[name];
    const [guess] = nearest(name, Object.keys(rules));
    throw new WrongSetting(key, `there is no setting ${key}. Did you mean ${guess}?`);
  }) as Rule<Partial<Shape<Rules>>>;
}

const headers = table((name) =>
  rule<string>(
    "one line of ASCII text, under a name with no spaces",
    (value) => /^[\w.-]+$/.test(name) && isText(value) && /^[ -~]*$/.test(`${value}`),
  )
);
const provider = fields({
  base_url: text,
  api: word,
  own_api: text,
  other_ports: listOf<number>("ports", Number.isInteger),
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
});
const server = { provider: text, base_url: text, api_key: text, model: text };
const prompts = { query_prompt: text, document_prompt: text };

/** Every setting. config.yaml explains each one. */
const SETTINGS = {
  provider: orNull(word),
  model: orNull(text),
  base_url: orNull(text),
  api_key: orNull(text),
  headers: orNull(headers),
  protocol: oneOf("auto", "native", "text"),
  small_model: orNull(flag),
  temperature: orNull(between(0, 2)),
  reasoning_effort: orNull(text),
  system_prompt: orNull(text),
  mask_secrets: flag,
  input_limit: whole(0),
  max_steps: whole(1, 200),
  max_edit_steps: whole(1, 200),
  context_tokens: orNull(whole(1024)),
  max_files: whole(1),
  max_file_bytes: whole(1),
  max_index_bytes: whole(1),
  timeout_seconds: seconds,
  commands: texts,
  command_seconds: seconds,
  check: orNull(text),
  max_repairs: whole(0, 10),
  inferred_checks: listOf<{ file: string; holding?: string; command: string }>(
    "mappings, each with a file and a command",
    (row) => isText(Object(row).file) && isText(Object(row).command),
  ),
  ignore: texts,
  skip: texts,
  keep_tracked: texts,
  verify_ignore: texts,
  embedding: orNull(fields({ ...server, ...prompts, rerank_url: text, rerank_model: text })),
  embedding_prompts: listOf<{ models: string[]; query_prompt?: string; document_prompt?: string }>(
    "mappings, each with a list of models and their prompts",
    (row) => Array.isArray(Object(row).models) && Object.values(row!).flat().every(isText),
  ),
  converters: table(() => texts),
  converter_seconds: seconds,
  providers: table(() => provider),
};

export type Settings = Shape<typeof SETTINGS> & {
  /** @internal A `base_url` that was given together with the provider, and so may have its key. */
  provider_url?: string | null;
  /** @internal The `ignore` patterns of the folders above this one, the top one first. */
  ignore_above?: { folder: string; ignore: string[] }[];
};
export type Provider = Settings["providers"][string];

export const DEFAULTS = defaults as Settings;

/** Throws a `WrongSetting` for the first value that breaks its rule. */
export function checkValues(values: unknown): Partial<Settings> {
  return fields(SETTINGS)(values ?? {}, "");
}

/** Ignores letter case and punctuation, so that "llama.cpp" matches "llamacpp". */
export function isSameProvider(a: string, b: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[ ._-]/g, "");
  return plain(a) === plain(b);
}

/** Drops the key and the headers if `next` names another server. Another provider drops the URL and the model too. */
export function withoutStaleChoices(settings: Settings, next: Partial<Settings>): Settings {
  if (settings.provider && next.provider && !isSameProvider(next.provider, settings.provider)) {
    return {
      ...settings,
      api_key: null,
      headers: null,
      base_url: null,
      provider_url: null,
      model: null,
    };
  }
  const hasServer = settings.provider || settings.base_url;
  const moves = next.base_url && !isSameServer(settings.base_url, next.base_url);
  return hasServer && moves ? { ...settings, api_key: null, headers: null } : settings;
}

/** Returns `below` with the values of `layer`. `providers`, `converters` and `ignore` are merged, not replaced. */
export function applyLayer(below: Settings, layer: Partial<Settings>): Settings {
  const providers = { ...below.providers };
  for (const [name, row] of Object.entries(layer.providers ?? {})) {
    // A new base_url drops the row's own_api and other_ports.
    const { own_api: _api, other_ports: _ports, ...anywhere } = providers[name] ?? {};
    const moves = row.base_url && row.base_url !== anywhere.base_url;
    providers[name] = { ...moves ? anywhere : providers[name], ...row };
  }
  const ignore = [...below.ignore, ...layer.ignore ?? []];
  const converters = { ...below.converters };
  for (const [extension, command] of Object.entries(layer.converters ?? {})) {
    converters[extension.replace(/^\*?\./, "")] = command;
  }
  // `max_steps` limits edits too, unless the same layer sets `max_edit_steps`.
  const max_edit_steps = layer.max_edit_steps ?? layer.max_steps ?? below.max_edit_steps;
  const merged = { max_edit_steps, providers, ignore, converters };
  const pairing = layer.provider && layer.base_url && { provider_url: layer.base_url };
  return { ...withoutStaleChoices(below, layer), ...pairing, ...layer, ...merged };
}
