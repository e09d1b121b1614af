/** Works out from the settings which server to talk to, with which key. */
import type { Provider, Settings } from "../config.ts";
import { UsageError } from "../workspace/errors.ts";
import { env, granted } from "../workspace/permissions.ts";

export interface Endpoint extends Provider {
  provider: string;
  base_url: string;
  context_tokens: number;
  key?: string;
  timeout_seconds: number;
}

/** Undefined unless the user named a provider or a URL: a key alone chooses nothing. */
export function endpointOf(settings: Settings): Endpoint | undefined {
  if (!settings.provider && !settings.base_url) return undefined;
  const provider = settings.provider?.toLowerCase() ?? "custom";
  if (!Object.hasOwn(settings.providers, provider)) {
    const known = Object.keys(settings.providers).join(", ");
    throw new UsageError(`There is no provider named ${provider}. Choose from: ${known}.`);
  }
  const row = settings.providers[provider];
  const url = settings.base_url ?? env(row.url_env) ?? row.base_url;
  if (!url) throw new UsageError(`The provider ${provider} needs a URL. Add --base-url URL.`);
  return {
    ...row,
    provider,
    base_url: baseOf(url),
    model: settings.model ?? env(row.model_env) ?? row.model,
    key: settings.api_key ?? env(row.key_env),
    context_tokens: settings.context_tokens ?? row.context_tokens ??
      settings.providers.custom.context_tokens!,
    timeout_seconds: settings.timeout_seconds,
  };
}

/** Refuses, with the cure, an endpoint that no request could reach. */
export function checkUsable(endpoint: Endpoint): void {
  const { provider, needs_key, key, key_env } = endpoint;
  const host = hostOf(endpoint);
  if (!granted({ name: "net", host })) {
    throw new UsageError(`The model is at ${host}. Run Deno with --allow-net=${host}.`);
  }
  if (needs_key && !key) {
    throw new UsageError(`${provider} needs a key. Set ${key_env}, and run Deno with --allow-env.`);
  }
  if (key && /[^!-~]/.test(key)) {
    throw new UsageError("The API key holds a space or a character beyond ASCII. Copy it again.");
  }
}

/** As `--allow-net` takes it. */
export function hostOf({ base_url }: Endpoint): string {
  const { hostname, port, protocol } = new URL(base_url);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

function baseOf(pasted: string): string {
  const url = URL.parse(pasted.includes("://") ? pasted : `http://${pasted}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new UsageError(
      "The base URL must look like http://HOST:PORT/v1, with no login or query.",
    );
  }
  return url.origin + url.pathname.replace(/(\/chat\/completions)?\/*$/, "");
}
