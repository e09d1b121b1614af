/** The `diff` command. Outside a conversation it shows the latest one's. */
import { Conversation } from "../../agent/conversation.ts";
import { renderDiff } from "../../cli/render.ts";
import type { Invocation } from "../../extra.ts";
import { warn } from "../../workspace/errors.ts";
import { count } from "../../workspace/text.ts";

export function showDiffs({ app, index, chat, output }: Invocation): void {
  const { turns } = chat.conversation ?? Conversation.resume(app, index, "");
  const unfinished = turns.filter(({ result }) => !result).length;
  if (unfinished > 0) warn(`Not listed: any changes of ${count(unfinished, "unfinished turn")}.`);
  const patches = turns.flatMap(({ result }) => result?.patches ?? []).filter((one) => one.applied);
  output({ patches }, () => {
    return patches.map(({ diff }) => renderDiff(diff)).join("\n") || "No diff was applied.";
  });
}
