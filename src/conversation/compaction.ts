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
import type { PastTurn, Summary } from "./turn.ts";

/** The shares of history's room that are filled after a compaction. The rest is for new turns. */
const KEPT = { said: 0.3, summary: 0.2, recent: 0.15 };
const BYTES_PER_WORD = 8;
const MIN_SAID_LENGTH = 150;
const FIRST_SAID_SHARE = 0.6;

/** With `keepsRecent`, the last turns stay as they are if they are short. It throws if there is no summary. */
export async function* compact(
  turns: PastTurn[],
  summary: Summary | undefined,
  options: AgentOptions,
  keepsRecent: boolean,
): Events<Summary> {
  const room = roomForHistory(options.model);
  const isShort = (from: number): boolean =>
    sizeOf(historyFor(turns.slice(from))) <= KEPT.recent * room;
  let covered = turns.length;
  while (keepsRecent && covered > (summary?.turns ?? 0) + 1 && isShort(covered - 1)) covered--;
  const old = turns.slice(0, covered);

  const words = String(Math.min(600, Math.floor(KEPT.summary * room / BYTES_PER_WORD)));
  const { text, isCut } = yield* consult(
    options,
    fill(compactPrompt, { words }),
    historyFor(old, summary),
  );
  if (!text.trim() || isCut) throw new Failure("The model gave no whole summary.");
  const kept = clip(text.trim(), Math.floor(2 * KEPT.summary * room));
  if (kept !== text.trim()) warn("The summary was too long, so its end was cut.");
  const said = saidIn(old, KEPT.said * room);
  warn(
    `${count(covered, "earlier turn")} went into a summary. The saved conversation stays whole.`,
  );
  return { turns: covered, text: fill(compactedPrompt, { said, summary: kept }) };
}

/** What the user wrote. Long messages are cut first; then those in the middle go, since rules come early. */
function saidIn(turns: PastTurn[], room: number): string {
  // What was added in mid-turn follows the question, and must not be cut off with a long one.
  const said = turns.flatMap(({ question, messages: [{ content }] }) => {
    return content.startsWith(question) ? [question, content.slice(question.length)] : [content];
  }).filter(Boolean).map((text) => `- ${text.trim()}`);
  let cut = said;
  for (
    let length = room;
    byteLength(cut.join("\n")) > room && length > MIN_SAID_LENGTH;
    length /= 2
  ) {
    cut = said.map((text, at) => clip(text, Math.floor((at === 0 ? room : length) / 2)));
  }
  const first = itemsThatFit(cut, FIRST_SAID_SHARE * room, Infinity);
  const rest = cut.slice(first.length).reverse();
  const last = itemsThatFit(rest, room - byteLength(first.join("\n")), Infinity).reverse();
  const kept = [...first, ...last].join("\n");
  if (kept !== said.join("\n")) {
    warn("Some of your earlier messages are now known only from the summary.");
  }
  return kept;
}
