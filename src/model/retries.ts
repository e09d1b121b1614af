/** Classifies a server's error, and decides how long to wait before trying again. */
import { attempt } from "../system/errors.ts";
import { clip } from "../system/text.ts";
import { type Kind, ServerError } from "./server_error.ts";

/** The wait before each new try, unless the server names one. Those for throttling total a minute. */
const WAITS_MS: Partial<Record<Kind, number[]>> = {
  retryable: [500, 1000, 2000],
  throttled: [2000, 15_000, 45_000],
};
const MAX_WAIT_MS = 60_000;

/** The first row that matches the body decides, whatever the status: some of these come as 500. */
const WORDINGS: [Kind, RegExp][] = [
  ["rejected", /"code":\s*"\w*image/], // such as image_too_large
  ["too_long", /request too large/i], // over a whole minute's allowance, so no wait helps
  ["throttled", /#token-limit|(?<!free )allocated quota exceeded/i], // DashScope's insufficient_quota
  ["final", /PerDay|per-day|credit balance is too low/],
  ["final", /insufficient.(quota|balance|credits)|"code":\s*"?(1113|1308)\b/i],
  ["rejected", /image input|multimodal|mmproj/i], // some refuse an image with a 500
  ["throttled", /rate.limit|per.?min/i],
  ["effort", /tools with reasoning_effort/i],
  ["no_usage", /stream_options/i],
  ["too_long", /context.(length|window|size|limit)|(prompt|input).{0,20}(too long|exceed)|n_keep/i],
  ["too_long", /keep the first \d+ tokens|range of input length|exceeded model token limit/i],
  ["too_long", /input token count|too.large|no user query found|"code":\s*"?1261\b/i],
  ["too_long", /maximum (prompt|allowed input) length|reduce the length|prompt token count/i],
  [
    "no_tools",
    /(not|that) support (tool|function)|(unsupported|unknown|unrecognized).{0,30}\btools\b/i,
  ],
  ["no_tools", /tools param requires|tool choice requires|tool.{0,20}(not |un)supported/i],
];

/** An error inside a 200 has no status, so only its code or type shows that a retry would fail too. */
const BLAMES_REQUEST =
  /"(code|type)":\s*"\w*(invalid|policy|residency|authentication|permission|billing)/;

/** A 403 may be about the key, but also about moderation, a region or a model's terms. */
const BLAMES_KEY = /api.?key|\b(key|token)\b|authenticat|credential/i;
export const CHECK_MODEL_NAME = "Check the model's name against the server's list (ibid models).";

/** The error that a server has reported in `body`, with a status or inside a 200. */
export function diagnose(body: string, response: Response): ServerError {
  const inner = response.ok ? body.match(/"code":\s*([45]\d\d)\b/)?.[1] : undefined;
  const status = Number(inner ?? response.status);
  const said = clip(messageInBody(body).replace(/\s+/g, " ").trim(), 400) || "(no message)";
  const message = `${response.url} answered ${status === 200 ? "with an error" : status}: ${said}`;
  const final = (advice: string): ServerError => new ServerError(`${message}\n${advice}`);

  if (status === 401 || (status === 403 && BLAMES_KEY.test(said))) {
    return final("Check the API key.");
  }
  if (status === 403) return new ServerError(message);
  const worded = WORDINGS.find(([, wording]) => wording.test(body))?.[0];
  if (worded && worded !== "throttled") return new ServerError(message, worded);
  if (status === 402) return new ServerError(message);
  if (status === 413) return new ServerError(message, "too_long");
  if (status === 404 || status === 405) {
    return /model/i.test(said)
      ? final(CHECK_MODEL_NAME)
      : final("Check the base URL: most end in /v1, and Ollama needs the provider ollama.");
  }

  const waitMs = requestedWait(response.headers, body);
  if (waitMs && waitMs > MAX_WAIT_MS) {
    return final(`It asks for a wait of ${Math.round(waitMs / 1000)} s.`);
  }
  const advice = response.headers.get("x-should-retry");
  const seemsTemporary = status === 200
    ? !BLAMES_REQUEST.test(body)
    : [408, 409, 429].includes(status) || status >= 500;
  const isTemporary = advice ? advice === "true" : seemsTemporary;
  if (!isTemporary) return new ServerError(message, "rejected");
  return new ServerError(message, worded ?? (status === 429 ? "throttled" : "retryable"), waitMs);
}

function messageInBody(body: string): string {
  const [value] = [attempt(() => JSON.parse(body))].flat();
  const error = (value?.choices?.[0] ?? value)?.error;
  const message = error?.message ?? error ?? value?.message;
  const raw = error?.metadata?.raw; // where OpenRouter puts the cause
  if (typeof message !== "string") return body;
  return raw ? `${message}: ${typeof raw === "string" ? raw : JSON.stringify(raw)}` : message;
}

/** How long to wait before trying again, or undefined if more waiting would not help. */
export function retryDelay({ kind, waitMs }: ServerError, retries: number): number | undefined {
  const usual = WAITS_MS[kind]?.[retries];
  return usual && (waitMs ?? usual * (1 + Math.random() / 10));
}

export function describeWait(waitMs: number, { message }: ServerError): string {
  return `Trying again in ${Math.ceil(waitMs / 1000)} s. ${message}`;
}

function requestedWait(headers: Headers, body: string): number | undefined {
  const after = headers.get("retry-after") ?? "";
  const readings = [
    parseFloat(headers.get("retry-after-ms") ?? ""),
    /^[-\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    Number(body.match(/"retryDelay":\s*"([\d.]+)s"/)?.[1]) * 1000, // Gemini's way
  ];
  return readings.find((ms) => ms >= 0);
}
