/** The keys and header values in the settings, which must not be shown or passed on. */
import type { Keys } from "../system/programs.ts";
import type { Settings } from "./shape.ts";

/** Shorter keys are stand-ins such as "none", which would be found in ordinary text. */
const MIN_KEY_LENGTH = 8;
/** The manuals of local servers give these for a key that is never checked. */
const PLACEHOLDER =
  /^(sk-)?(lm-?studio|llama[.-]?cpp|local(host|-?ai)|token-abc123|placeholder|anything|(no|not)[_-]?(key|needed|required|used)([_-](needed|required))?|(dummy|fake|test|your|my)([_-]api)?[_-]key([_-]here)?|x+)$/i;

interface Credentials {
  key?: string;
  headers?: Record<string, string> | null;
}

/** The key and the headers' values, the longest first. A token may be echoed without its scheme. */
export function secretsOf({ key = "", headers }: Credentials): string[] {
  const values = Object.values(headers ?? {}).map((value) => value.trim());
  return [key, ...values, ...values.map((value) => value.replace(/^(Bearer|Basic) +/i, ""))]
    .filter((secret) => secret.length >= MIN_KEY_LENGTH && !PLACEHOLDER.test(secret)).sort((a, b) =>
      b.length - a.length
    );
}

/** What a program that ibid runs must not inherit. */
export function keysIn({ providers, api_key, headers, embedding }: Settings): Keys {
  const rows = Object.values(providers);
  const inHeaders = [{ headers }, ...rows].flatMap(secretsOf);
  return {
    variables: ["IBID_API_KEY", ...rows.flatMap((row) => row.key_env ?? [])],
    values: [api_key ?? "", embedding?.api_key ?? "", ...inHeaders],
  };
}
