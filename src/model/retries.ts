/** Tells from a server's error what went wrong, and how long to wait before trying again. */
import { ErrorResponse, type ServerError } from "./server_error.ts";

/** `rejected` is a fault in the request that no wording explains. It may be an image. */
export type Cause =
  | ServerError["kind"]
  | "throttled"
  | "rejected"
  | "effort"
  | "no_tools"
  | "no_usage";

export interface Diagnosis {
  cause: Cause;
  message: string;
  /** How long the server asked us to wait. */
  waitMs?: number;
}

/** The wait before each new try, unless the server names one. Those for throttling total a minute. */
const WAITS_MS: Partial<Record<Cause, number[]>> = {
  retryable: [500, 1000, 2000],
  throttled: [2000, 15_000, 45_000],
};
const MAX_WAIT_MS = 60_000;

/** The first row that matches the body decides, whatever the status: some of these come as 500. */
const WORDINGS: [Cause, RegExp][] = [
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

/** An error inside a 200 has no status, so only its code or type tells that it would come again. */
const BLAMES_REQUEST =
  /"(code|type)":\s*"\w*(invalid|policy|residency|authentication|permission|billing)/;

export function diagnose(error: ServerError): Diagnosis {
  if (!(error instanceof ErrorResponse)) return { cause: error.kind, message: error.message };
  const { status, body, summary: message, response: { headers } } = error;
  const final: Diagnosis = { cause: "final", message: error.message };
  if (status === 401 || status === 403) return final;
  const worded = WORDINGS.find(([, wording]) => wording.test(body))?.[0];
  if (worded && worded !== "throttled") return { cause: worded, message };
  if ([402, 404, 405].includes(status)) return final;
  if (status === 413) return { cause: "too_long", message };

  const waitMs = requestedWait(headers, body);
  if (waitMs !== undefined && waitMs > MAX_WAIT_MS) {
    const seconds = Math.round(waitMs / 1000);
    return { cause: "final", message: `${message}\nIt asks for a wait of ${seconds} s.` };
  }
  const advice = headers.get("x-should-retry");
  const seemsTemporary = status === 200
    ? !BLAMES_REQUEST.test(body)
    : [408, 409, 429].includes(status) || status >= 500;
  const isTemporary = advice ? advice === "true" : seemsTemporary;
  if (!isTemporary) return { cause: "rejected", message };
  return { cause: worded ?? (status === 429 ? "throttled" : "retryable"), message, waitMs };
}

/** How long to wait before trying again, or undefined if more waiting would not help. */
export function retryDelay({ cause, waitMs }: Diagnosis, retriesSoFar: number): number | undefined {
  const usual = WAITS_MS[cause]?.[retriesSoFar];
  return usual && (waitMs ?? usual * (1 + Math.random() / 10));
}

export function describeWait(waitMs: number, { message }: Diagnosis): string {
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
