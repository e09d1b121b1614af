/** What a server's error means for us. Providers word the same refusal in many ways. */
import { attempt, Failure } from "../workspace/errors.ts";
import { clip } from "../workspace/text.ts";

export type Refusal = "effort" | "no_tools" | "no_usage" | "too_long" | "passing" | "final";

const MAX_WAIT_MS = 60_000;

/** The first row that matches the body decides, whatever the status: some of these come as 500. */
const WORDINGS: [Refusal, RegExp][] = [
  ["final", /insufficient.(quota|balance|credits)|"code":\s*"?(1113|1308)\b/i],
  ["final", /image input|multimodal|mmproj/i], // some refuse an image with a 500
  ["passing", /rate.limit/i],
  ["effort", /tools with reasoning_effort/i],
  ["no_usage", /stream_options/i],
  ["too_long", /context.(length|window|size)|(prompt|input).{0,20}(too long|exceed)|n_keep/i],
  ["too_long", /keep the first \d+ tokens|range of input length|exceeded model token limit/i],
  ["too_long", /input token count|too.large|no user query found|"code":\s*"?1261\b/i],
  [
    "no_tools",
    /(not|that) support (tool|function)|(unsupported|unknown|unrecognized).{0,30}\btools\b/i,
  ],
  ["no_tools", /tools param requires|tool choice requires|tool.{0,20}(not |un)supported/i],
];

export class ServerError extends Failure {
  /** `waitMs` is how long the server asked us to wait before trying again. */
  constructor(message: string, readonly kind: Refusal, readonly waitMs?: number) {
    super(message);
  }
}

/** Reads an error, whether it came as a status or inside a 200. */
export function serverError(body: string, response: Response): ServerError {
  const { headers, url } = response;
  const status = response.ok && Number(body.match(/"code":\s*([45]\d\d)\b/)?.[1]) ||
    response.status;
  const said = clip(messageIn(body).replace(/\s+/g, " ").trim(), 400) || "(no message)";
  const message = `${url} answered ${status === 200 ? "with an error" : status}: ${said}`;
  if (status === 401 || status === 403) {
    return new ServerError(`${message}\nCheck the API key.`, "final");
  }
  const advice = headers.get("x-should-retry");
  const mayPass = advice
    ? advice === "true"
    : [200, 408, 409, 429].includes(status) || status >= 500;
  const worded = WORDINGS.find(([, wording]) => wording.test(body))?.[0];
  if (worded && worded !== "passing") return new ServerError(message, worded);
  if (status === 413) return new ServerError(message, "too_long");
  if (status === 404 || status === 405) {
    const cure = /model/i.test(said)
      ? "Run ibid models to see the names that the server knows."
      : "Check the base URL: most end in /v1, and Ollama takes --provider ollama.";
    return new ServerError(`${message}\n${cure}`, "final");
  }
  const waitMs = requestedWait(headers, body);
  if (waitMs !== undefined && waitMs > MAX_WAIT_MS) {
    return new ServerError(
      `${message}\nIt asks for a wait of ${Math.round(waitMs / 1000)} s.`,
      "final",
    );
  }
  return new ServerError(message, mayPass ? "passing" : "final", waitMs);
}

function messageIn(body: string): string {
  const [value] = [attempt(() => JSON.parse(body))].flat();
  const message = (value?.choices?.[0] ?? value)?.error?.message ?? value?.error ?? value?.message;
  return typeof message === "string" ? message : body;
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
