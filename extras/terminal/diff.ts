/** The `diff` command. Outside a conversation it shows the latest one's. */
import { Conversation } from "../../agent/conversation.ts";
import { renderDiff } from "../../cli/render.ts";
import type { Invocation } from "../../extra.ts";
import { warn } from "../../workspace/errors.ts";
import { count } from "../../workspace/text.ts";

export function showDiffs({ app, index, chat, output }: Invocation): void {
  const { turns } = chat.conversation ?? Conversation.resume(app, index, "");
  const ends = turns.map(({ result, unfinished }) => result ?? unfinished);
  const lost = ends.filter((end) => !end).length;
  if (lost > 0) warn(`Not listed: any changes of ${count(lost, "turn")} whose end was not saved.`);
  const patches = ends.flatMap((end) => end?.patches ?? []).filter((one) => one.applied);
  output({ patches }, () => {
    return patches.map(({ diff }) => renderDiff(diff)).join("\n") || "No diff was applied.";
  });
}
