/** Gathers the settings from their sources. Later ones win. */
import { messageOf, UsageError } from "../system/errors.ts";
import { configFolder, env, granted } from "../system/permissions.ts";
import { warn } from "../system/warnings.ts";
import { checkSettings, type Layer, parseSettings } from "./parse.ts";
import { repositoryLayers } from "./repository.ts";
import { applyLayer, DEFAULTS, type Settings } from "./shape.ts";

export function userFolder(): string | undefined {
  const folder = configFolder();
  return folder && `${folder}/ibid`;
}

/** The settings that the CLI would use in `folder`, with `chosen` as its flags. */
export function loadSettings(folder: string, chosen: Layer = {}, file?: string): Settings {
  const user = userLayer();
  const fromEnvironment = {
    provider: env("IBID_PROVIDER"),
    model: env("IBID_MODEL"),
    base_url: env("IBID_BASE_URL"),
    api_key: env("IBID_API_KEY"),
  };
  const settings = [
    user,
    ...repositoryLayers(folder, user),
    file ? fileLayer(file) : {},
    checkSettings(fromEnvironment, "the environment"),
    checkSettings(chosen, "the flags"),
  ].reduce(applyLayer, DEFAULTS);
  // The environment's key belongs to the environment's server, if that names one.
  const { provider, base_url, api_key } = fromEnvironment;
  const keyForAnyServer = provider || base_url ? undefined : api_key;
  if (api_key && !keyForAnyServer && !settings.api_key) {
    warn("IBID_API_KEY is not sent, since it belongs to the server that the environment names.");
  }
  return { provider_url: null, ...settings, api_key: keyForAnyServer ?? settings.api_key };
}

function userLayer(): Layer {
  const path = `${userFolder()}/config.yaml`;
  const saved = userFolder() && granted({ name: "read", path }) ? fileLayer(path, {}) : {};
  // A URL saved with no provider counts as `custom`. Naming a provider then drops the URL, so it gets no key.
  return saved.base_url ? { provider: "custom", ...saved } : saved;
}

export function fileLayer(path: string, ifAbsent?: Layer): Layer {
  if (!granted({ name: "read", path })) {
    throw new UsageError(`Cannot read ${path}. Run Deno with --allow-read.`);
  }
  let bytes: Uint8Array;
  try {
    bytes = Deno.readFileSync(path);
  } catch (error) {
    if (ifAbsent && error instanceof Deno.errors.NotFound) return ifAbsent;
    throw new UsageError(`Cannot read the settings in ${path}: ${messageOf(error)}`);
  }
  return parseSettings(bytes, path);
}
