/** Changes later requests after a server has refused a feature, such as images or native tools. */
import { deepMerge } from "@std/collections/deep-merge";
import type { Settings } from "../settings/shape.ts";
import { warn } from "../system/warnings.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Message } from "./messages.ts";
import type { ServerError } from "./server_error.ts";

export interface Quirks {
  protocol: Settings["protocol"];
  refusesImages?: boolean;
  /** Added to each request. A field that is null is left out. */
  fields: Record<string, unknown>;
}

/**
 * Returns the quirks that avoid a refusal of the messages that were `sent`, and what to tell the user.
 * With `refusesTools`, the caller must change the protocol. If nothing would help, it throws the refusal.
 */
export function adapt(
  quirks: Quirks,
  refusal: ServerError,
  sent: Message[],
  hasChosenEffort: boolean,
): { quirks: Quirks; notice?: string; refusesTools?: boolean } {
  const { kind } = refusal;
  const { protocol, fields, refusesImages } = quirks;
  const withField = (field: string, value: unknown): Quirks => {
    return { ...quirks, fields: { ...fields, [field]: value } };
  };
  // Servers have no common wording for a refused image, so try without images. Any other error will come again.
  if (kind === "rejected" && !refusesImages && sent.some(({ images }) => images)) {
    return { quirks: { ...quirks, refusesImages: true } };
  }
  if (kind === "no_usage" && !("stream_options" in fields)) {
    const notice = "The server does not report token use.";
    return { quirks: withField("stream_options", null), notice };
  }
  // If the user chose a reasoning effort, keep it, and give up native tools instead.
  const mayDropEffort = kind === "effort" && !hasChosenEffort;
  if (mayDropEffort && !("reasoning_effort" in fields)) {
    const notice = "This model takes tools only with its reasoning off. Turning it off.";
    return { quirks: withField("reasoning_effort", "none"), notice };
  }
  if ((kind !== "no_tools" && kind !== "effort") || protocol === "text") throw refusal;
  return {
    quirks: mayDropEffort ? withField("reasoning_effort", null) : quirks,
    notice: "The server refuses native tools. Using the text protocol.",
    refusesTools: true,
  };
}

export function withoutRefusedImages(messages: Message[], { refusesImages }: Quirks): Message[] {
  if (!refusesImages || !messages.some(({ images }) => images)) return messages;
  warn("The model takes no images. It gets the text in them.");
  return messages.map((message) => ({ ...message, images: undefined }));
}

/** Returns a request's `body` with the fields that the settings and the quirks add. A field that is null is left out. */
export function withQuirks(
  body: Record<string, unknown>,
  endpoint: Endpoint,
  { fields }: Quirks,
): object {
  const all: object = deepMerge(body, { ...endpoint.body, ...fields }, { arrays: "replace" });
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
}
