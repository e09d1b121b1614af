/** Replaces the earlier turns with the user's own words and the model's summary of the rest. */
import compactPrompt from "../../prompts/compact.md" with { type: "text" };
import compactedPrompt from "../../prompts/compacted.md" with { type: "text" };
import type { Events } from "../agent/events.ts";
import type { AgentOptions } from "../agent/run.ts";
import { sizeOf } from "../model/context_window.ts";
import { Failure } from "../system/errors.ts";
import { byteLength, itemsThatFit } from "../system/limits.ts";
import { clip, count, fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { historyFor, roomForHistory } from "./history.ts";
import { consult } from "./tasks.ts";
import { type PastTurn, type Summary, summaryOf, turnsOutside } from "./turn.ts";

/** The shares of history's room that are filled after a compaction. The rest is for new turns. */
const KEPT = { said: 0.3, summary: 0.2, recent: 0.15 };
const BYTES_PER_WORD = 8;
const MIN_MESSAGE_LENGTH = 150;
const EARLY_MESSAGES_SHARE = 0.6;

/** With `keepsRecent`, the last turns stay as they are if they are short. It throws if there is no summary. */
export async function* compact(
  turns: PastTurn[],
  summary: Summary | undefined,
  options: AgentOptions,
  keepsRecent: boolean,
): Events<Summary> {
  const room = roomForHistory(options.model);
  const outside = turnsOutside(summary, turns);
  const isShort = (from: number): boolean =>
    sizeOf(historyFor(outside.slice(from))) <= KEPT.recent * room;
  let firstRecent = outside.length;
  while (keepsRecent && firstRecent > 1 && isShort(firstRecent - 1)) firstRecent--;
  const recent = outside.slice(firstRecent);
  const old = turns.filter((turn) => !recent.includes(turn));

  const words = String(Math.min(600, Math.floor(KEPT.summary * room / BYTES_PER_WORD)));
  const { text, calls, isCut } = yield* consult(
    options,
    fill(compactPrompt, { words }),
    historyFor(old, summary),
  );
  // A reply with a tool call is not a summary, because its text only announces the call.
  if (!text.trim() || calls?.length || isCut) {
    throw new Failure("The model gave no whole summary, so the turns stay as they are.");
  }
  const kept = clip(text.trim(), Math.floor(2 * KEPT.summary * room));
  if (kept !== text.trim()) warn("The summary was too long, so its end was cut.");
  const said = userMessagesIn(old, KEPT.said * room);
  warn(
    `${count(old.length, "earlier turn")} went into a summary. The saved conversation stays whole.`,
  );
  return summaryOf(old, fill(compactedPrompt, { said, summary: kept }));
}

/** What the user wrote and declined. Refusals may take half of the room, however much was written. */
function userMessagesIn(turns: PastTurn[], room: number): string {
  // What was added in mid-turn follows the question, and must not be cut off with a long one.
  const written = turns.flatMap(({ question, messages: [{ content }] }) => {
    if (!content.startsWith(question)) return [content];
    return [question, ...content.slice(question.length).split("\n\n")];
  });
  const refusals = [...new Set(turns.flatMap(({ refusals }) => refusals))];
  const declined = listThatFits(
    refusals,
    Math.max(room / 2, room - byteLength(written.join("\n- "))),
  );
  return `${listThatFits(written, room - byteLength(declined))}\n${declined}`.trim();
}

/** Lists the texts within `room`. It shortens long ones, and then drops the middle ones, since users state their rules early. */
function listThatFits(texts: string[], room: number): string {
  const said = texts.filter(Boolean).map((text) => `- ${text.trim()}`);
  let cut = said;
  for (
    let length = room;
    byteLength(cut.join("\n")) > room && length > MIN_MESSAGE_LENGTH;
    length /= 2
  ) {
    cut = said.map((text, at) => clip(text, Math.floor((at === 0 ? room : length) / 2)));
  }
  const first = itemsThatFit(cut, EARLY_MESSAGES_SHARE * room, Infinity);
  const rest = cut.slice(first.length).reverse();
  const last = itemsThatFit(rest, room - byteLength(first.join("\n")), Infinity).reverse();
  const kept = [...first, ...last].join("\n");
  if (kept !== said.join("\n")) {
    warn("Some of your earlier messages are now known only from the summary.");
  }
  return kept;
}
