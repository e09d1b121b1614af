/** Decides which server may get an API key, and lists the keys and header values to hide. */
import type { Keys } from "../system/programs.ts";

/** Shorter keys are placeholders such as "none", which would be found in ordinary text. */
const MIN_KEY_LENGTH = 8;
/** The manuals of local servers give these for a key that is never checked. */
const PLACEHOLDER =
  /^(sk-)?(lm-?studio|llama[.-]?cpp|local(host|-?ai)|token-abc123|placeholder|anything|(no|not)[_-]?(key|needed|required|used)([_-](needed|required))?|(dummy|fake|test|your|my)([_-]api)?[_-]key([_-]here)?|x+)$/i;

interface Credentials {
  key?: string;
  headers?: Record<string, string> | null;
}

interface SettingsWithKeys extends Credentials {
  api_key: string | null;
  embedding: { api_key?: string } | null;
  providers: Record<string, Credentials & { key_env?: string }>;
}

/**
 * Whether a key for the URL `a` may go to the URL `b`: they must have the same scheme, host and port.
 * A URL with no scheme never matches one that has a scheme, because its port depends on the provider.
 *
 * Each key belongs to one server, and is not sent to any other:
 * - `api_key` and `headers` belong to the provider and URL that were set with them or before them.
 *   `IBID_API_KEY` is such a key. If the environment names no server, it goes to the chosen one.
 * - A provider's variable, such as `OPENAI_API_KEY`, belongs to the provider's own URL, the URL in
 *   its URL variable, and a URL that was given together with the provider's name.
 * - The embedder's key also goes to a reranker on the same server.
 *
 * A gateway may pass each path on to a different service. So the whole URL must be equal for a row's
 * `headers`, for the chat's `headers` to reach the embedder, and for `ibid config` to offer the saved
 * key. A URL in a request to `ibid serve` gets only the key in that request.
 */
export function isSameServer(a?: string | null, b?: string | null): boolean {
  if (!a || !b) return false;
  const [one, other] = [a, b].map((url) => URL.parse(url.includes("://") ? url : `none://${url}`));
  if (!one?.host || !other) return a === b;
  return one.protocol === other.protocol && one.host === other.host;
}

/** Returns the key and the header values, longest first. A server may echo a token without its "Bearer". */
export function secretsOf({ key = "", headers }: Credentials): string[] {
  const values = Object.values(headers ?? {}).map((value) => value.trim());
  return [key, ...values, ...values.map((value) => value.replace(/^(Bearer|Basic) +/i, ""))]
    .filter((secret) => secret.length >= MIN_KEY_LENGTH && !PLACEHOLDER.test(secret)).sort((a, b) =>
      b.length - a.length
    );
}

/** Returns the variables and values that a program run by ibid must not inherit. */
export function keysIn({ providers, api_key, headers, embedding }: SettingsWithKeys): Keys {
  const rows = Object.values(providers);
  const inHeaders = [{ headers }, ...rows].flatMap(secretsOf);
  return {
    variables: ["IBID_API_KEY", ...rows.flatMap((row) => row.key_env ?? [])],
    values: [api_key ?? "", embedding?.api_key ?? "", ...inHeaders],
  };
}
