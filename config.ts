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
  model?: string;
  context_tokens?: number;
  body?: Record<string, unknown>;
  assistant?: Record<string, unknown>;
}

/** Every setting. config.yaml explains each one. */
export interface Settings {
  provider: string | null;
  model: string | null;
  base_url: string | null;
  api_key: string | null;
  protocol: "auto" | "native" | "text";
  temperature: number | null;
  system_prompt: string | null;
  input_limit: number;
  max_steps: number;
  context_tokens: number | null;
  max_files: number;
  max_file_bytes: number;
  max_index_bytes: number;
  timeout_seconds: number;
  ignore: string[];
  skip: string[];
  providers: Record<string, Provider>;
}

export const DEFAULTS = parse(bundled) as Settings;
