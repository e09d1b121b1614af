/** Checks a request before any work is done, because any web page can send requests to loopback. */
import { timingSafeEqual } from "@std/crypto/timing-safe-equal";
import { LimitedBytesTransformStream } from "@std/streams/limited-bytes-transform-stream";
import { toText } from "@std/streams/to-text";
import { attempt, Failure } from "../system/errors.ts";

const MAX_BODY_BYTES = 1_000_000;

export class HttpError extends Failure {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

/** Refuses a foreign Host, which means DNS rebinding, and a foreign Origin, which means another site's script. */
export function checkSource({ headers }: Request, port: number): void {
  const host = headers.get("host")?.toLowerCase();
  const own = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  if (!host || !own.includes(host)) {
    throw new HttpError(403, "Only loopback host names are served.");
  }
  const origin = headers.get("origin");
  if (origin !== null && !own.some((host) => origin === `http://${host}`)) {
    throw new HttpError(403, "Requests from other origins are refused.");
  }
}

export function checkToken({ headers }: Request, token: string): void {
  const given = headers.get("authorization")?.match(/^Bearer (.*)/i)?.[1] ?? "";
  const [a, b] = [given, token].map((text) => new TextEncoder().encode(text));
  if (a.length === b.length && timingSafeEqual(a, b)) return;
  throw new HttpError(401, "The token is missing or wrong. ibid serve prints it when it starts.");
}

/** A request's fields, each checked as it is asked for. */
export class Fields {
  constructor(readonly values: Record<string, unknown>) {}

  static async of(request: Request): Promise<Fields> {
    if (request.method === "GET") {
      return new Fields(Object.fromEntries(new URL(request.url).searchParams));
    }
    if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
      throw new HttpError(415, "The body must be JSON, sent as application/json.");
    }
    const limit = new LimitedBytesTransformStream(MAX_BODY_BYTES, { error: true });
    // Do not cancel an oversized body: that closes the connection before the client gets the error.
    const body = (request.body ?? new Blob().stream()).pipeThrough(limit, { preventCancel: true });
    const text: string = await toText(body).catch((error: unknown) => {
      throw error instanceof RangeError ? new HttpError(413, "The body is over 1 MB.") : error;
    });
    const values = attempt(() => JSON.parse(text || "{}"));
    if (!values || typeof values !== "object" || Array.isArray(values)) {
      throw new HttpError(400, "The body is not a JSON object.");
    }
    return new Fields(values);
  }

  text(name: string): string | undefined {
    const value = this.values[name] ?? "";
    if (typeof value !== "string") throw new HttpError(400, `${name} must be a string.`);
    return value.trim() ? value : undefined;
  }

  required(name: string): string {
    const value = this.text(name);
    if (value === undefined) throw new HttpError(400, `${name} is missing or empty.`);
    return value;
  }

  number(name: string, most = Number.MAX_SAFE_INTEGER): number | undefined {
    const value = this.values[name] as number ?? undefined;
    if (value === undefined || (Number.isInteger(value) && value >= 1 && value <= most)) {
      return value;
    }
    throw new HttpError(400, `${name} must be a whole number from 1 to ${most}.`);
  }
}
