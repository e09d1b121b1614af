/** Changes how a client makes its requests, so that an error does not come again. */
import { delay } from "@std/async/delay";
import { type Events, warning } from "../agent/events.ts";
import { Failure } from "../system/errors.ts";
import type { FailedRequest, ModelClient } from "./client.ts";
import { ContextWindow, sizeOf } from "./context_window.ts";
import { ServerError } from "./http.ts";
import type { ModelRequest } from "./messages.ts";
import { describeWait, diagnose, type Diagnosis, retryDelay } from "./retries.ts";

const MAX_SHRINKS = 4;
const SHRINK_TO = 0.6;

/** How often each request was tried again as it was, and how often in a shorter form. */
const counts = new WeakMap<ModelRequest, { retries: number; shrinks: number }>();

/** Returns once the request is worth another try, and else throws. */
export async function* recover(client: ModelClient, failed: FailedRequest): Events<void> {
  const { error, request, sent, quirks } = failed;
  const tries = counts.getOrInsert(request, { retries: 0, shrinks: 0 });
  const diagnosis = diagnose(error);
  const { cause, message } = diagnosis;
  const wait = retryDelay(diagnosis, tries.retries);
  if (wait !== undefined) {
    tries.retries++;
    yield { type: "notice", message: describeWait(wait, diagnosis) };
    await delay(wait, { signal: request.signal });
  } else if (cause === "rejected" && !quirks.refusesImages && sent.some(({ images }) => images)) {
    // Servers have no common wording for this. Any other cause shows itself on the next try.
    client.quirks = { ...client.quirks, refusesImages: true };
  } else if (cause === "too_long") {
    if (tries.shrinks++ === MAX_SHRINKS || !shrink(client, failed)) {
      throw new Failure(`${message}\nRaise the server's context size, or ask a shorter question.`);
    }
    yield warning("The request was too long for the model. Sending less.");
  } else if (quirks === client.quirks) { // else a parallel request has just learned the same
    yield { type: "notice", message: adapt(client, diagnosis) };
  }
}

/** Lowers the budget below what was sent. False if nothing more can go. */
function shrink(client: ModelClient, { sent, toolBytes }: FailedRequest): boolean {
  const smaller = SHRINK_TO * (sizeOf(sent) + toolBytes);
  const size = sizeOf(new ContextWindow().fit(sent, smaller - toolBytes));
  if (size >= sizeOf(sent)) return false;
  client.budget = Math.max(smaller, size + toolBytes);
  return true;
}

/** Leaves out what the server refuses, and says what that is. It throws if nothing would help. */
function adapt(client: ModelClient, { cause, message }: Diagnosis): string {
  const { settings, endpoint, quirks: { protocol, fields } } = client;
  const learn = (field: string, value: unknown): void => {
    client.quirks = { ...client.quirks, fields: { ...fields, [field]: value } };
  };
  if (cause === "no_usage" && !("stream_options" in fields)) {
    learn("stream_options", null);
    return "The server does not report token use.";
  }
  // An effort that the user chose stays, and the native tools give way.
  const chosenEffort = settings.reasoning_effort ?? endpoint.body?.reasoning_effort;
  const mayDropEffort = cause === "effort" && !chosenEffort;
  if (mayDropEffort && !("reasoning_effort" in fields)) {
    learn("reasoning_effort", "none");
    return "This model takes tools only with its reasoning off. Turning it off.";
  }
  if ((cause !== "no_tools" && cause !== "effort") || protocol === "text") {
    throw new ServerError(message);
  }
  if (protocol === "native") throw new Failure(`${message}\nUse --protocol text.`);
  if (mayDropEffort) learn("reasoning_effort", null);
  client.quirks = { ...client.quirks, protocol: "text" };
  return "The server refuses native tools. Using the text protocol.";
}
