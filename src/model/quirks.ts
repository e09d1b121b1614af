/** What a server has shown that it needs, so that a refusal does not come again. */
import type { Settings } from "../settings/shape.ts";
import { Failure } from "../system/errors.ts";
import type { ServerError } from "./server_error.ts";

export interface Quirks {
  protocol: Settings["protocol"];
  refusesImages?: boolean;
  /** Added to each request. A field that is null is left out. */
  fields: Record<string, unknown>;
}

/** The quirks that avoid a refusal, and what to tell the user. Undefined if none would. */
export function adapt(
  quirks: Quirks,
  { kind, message }: ServerError,
  hasChosenEffort: boolean,
): { quirks: Quirks; notice: string } | undefined {
  const { protocol, fields } = quirks;
  const withField = (field: string, value: unknown): Quirks => {
    return { ...quirks, fields: { ...fields, [field]: value } };
  };
  if (kind === "no_usage" && !("stream_options" in fields)) {
    const notice = "The server does not report token use.";
    return { quirks: withField("stream_options", null), notice };
  }
  // An effort that the user chose stays, and the native tools give way.
  const mayDropEffort = kind === "effort" && !hasChosenEffort;
  if (mayDropEffort && !("reasoning_effort" in fields)) {
    const notice = "This model takes tools only with its reasoning off. Turning it off.";
    return { quirks: withField("reasoning_effort", "none"), notice };
  }
  if ((kind !== "no_tools" && kind !== "effort") || protocol === "text") return undefined;
  if (protocol === "native") {
    throw new Failure(`${message}\nSet protocol to text, as --protocol text does.`);
  }
  return {
    quirks: { ...mayDropEffort ? withField("reasoning_effort", null) : quirks, protocol: "text" },
    notice: "The server refuses native tools. Using the text protocol.",
  };
}
