/** The shape of config.yaml, and the defaults that it holds. */
import { parse } from "@std/yaml/parse";
import bundled from "./config.yaml" with { type: "text" };

/** One row of the `providers` table. config.yaml explains each field. */
export interface Provider {
  base_url?: string;
  api?: "openai" | "ollama";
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
  protocol: "auto" | "native" | "text";
  small_model: boolean | null;
  temperature: number | null;
  system_prompt: string | null;
  input_limit: number;
  max_steps: number;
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

export const VERSION = "1.0.0";

export const DEFAULTS = parse(bundled) as Settings;

/** Names match however their makers spell them: llama.cpp, LM Studio. */
export function isSameProvider(a: string, b: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[ ._-]/g, "");
  return plain(a) === plain(b);
}

/** A key, a URL and a model belong to one server. Choosing another leaves them behind. */
export function withoutStaleChoices(settings: Settings, next: Partial<Settings>): Settings {
  if (settings.provider && next.provider && !isSameProvider(next.provider, settings.provider)) {
    return { ...settings, api_key: null, base_url: null, model: null };
  }
  const hostOf = (url: string | null = null): string | undefined =>
    url?.match(/^(?:\w+:\/\/)?[^/]*/)?.[0];
  const hasServer = settings.provider || settings.base_url;
  const moves = next.base_url && hostOf(next.base_url) !== hostOf(settings.base_url);
  return hasServer && moves ? { ...settings, api_key: null } : settings;
}

/** `layer` over `below`. Tables are added to, and so is `ignore`. */
export function applyLayer(below: Settings, layer: Partial<Settings>): Settings {
  const providers = { ...below.providers };
  for (const [name, row] of Object.entries(layer.providers ?? {})) {
    providers[name] = { ...providers[name], ...row };
  }
  const ignore = [...below.ignore, ...layer.ignore ?? []];
  const converters = { ...below.converters };
  for (const [ending, command] of Object.entries(layer.converters ?? {})) {
    converters[ending.replace(/^\*?\./, "")] = command;
  }
  return { ...withoutStaleChoices(below, layer), ...layer, providers, ignore, converters };
}
