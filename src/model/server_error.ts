/** The errors of a request to a server, with advice for the user. */
import { attempt, Failure } from "../system/errors.ts";
import { clip } from "../system/text.ts";

export class ServerError extends Failure {
  /** `kind` says whether the same request, or a shorter one, could succeed. */
  constructor(message: string, readonly kind: "retryable" | "too_long" | "final" = "final") {
    super(message);
  }
}

/** An error that the server reported, as a status or inside a 200. */
export class ErrorResponse extends ServerError {
  readonly status: number;
  /** The message without its advice. */
  readonly summary: string;

  constructor(readonly body: string, readonly response: Response) {
    const inner = response.ok ? body.match(/"code":\s*([45]\d\d)\b/)?.[1] : undefined;
    const status = Number(inner ?? response.status);
    const said = clip(messageInBody(body).replace(/\s+/g, " ").trim(), 400) || "(no message)";
    const how = status === 200 ? "with an error" : status;
    const summary = `${response.url} answered ${how}: ${said}`;
    super(summary + adviceFor(status, said));
    this.status = status;
    this.summary = summary;
  }
}

function adviceFor(status: number, said: string): string {
  if (status === 401 || status === 403) return "\nCheck the API key.";
  if (status !== 404 && status !== 405) return "";
  return /model/i.test(said)
    ? "\nCheck the model's name against the server's list (ibid models)."
    : "\nCheck the base URL: most end in /v1, and Ollama needs the provider ollama.";
}

function messageInBody(body: string): string {
  const [value] = [attempt(() => JSON.parse(body))].flat();
  const error = (value?.choices?.[0] ?? value)?.error;
  const message = error?.message ?? error ?? value?.message;
  const raw = error?.metadata?.raw; // where OpenRouter puts the cause
  if (typeof message !== "string") return body;
  return raw ? `${message}: ${typeof raw === "string" ? raw : JSON.stringify(raw)}` : message;
}
