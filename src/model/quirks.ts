/** Changes later requests after a server has refused a feature, such as images or native tools. */
import { deepMerge } from "@std/collections/deep-merge";
import callFiller from "../../prompts/call_filler.md" with { type: "text" };
import type { Settings } from "../settings/shape.ts";
import { fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Message } from "./messages.ts";
import type { ServerError } from "./server_error.ts";

export interface Quirks {
  protocol: Settings["protocol"];
  refusesImages?: boolean;
  /** Whether the server refuses a call that has no text beside it. */
  needsCallText?: boolean;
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
  // A server that refuses `content: null` names the field or the value, in a 400 or a template's 500.
  const blamesContent = /\bcontent\b|\bnull\b|NoneType/.test(refusal.message);
  const mayNeedText = (kind === "rejected" || kind === "retryable") && blamesContent;
  if (mayNeedText && !quirks.needsCallText && sent.some(isCallWithoutText)) {
    return { quirks: { ...quirks, needsCallText: true } };
  }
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

/** Returns the messages in a form that the server has not refused. */
export function adaptMessages(messages: Message[], quirks: Quirks): Message[] {
  const dropsImages = quirks.refusesImages && messages.some(({ images }) => images);
  if (dropsImages) warn("The model takes no images. It gets the text in them.");
  return messages.map((message) => ({
    ...message,
    ...dropsImages && { images: undefined },
    ...quirks.needsCallText && isCallWithoutText(message) && { content: fill(callFiller) },
  }));
}

function isCallWithoutText({ calls, content }: Message): boolean {
  return Boolean(calls?.length) && !content.trim();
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
