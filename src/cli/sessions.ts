/** The commands that look back: `sessions` and `diff`. */
import type { Invocation } from "../../extra.ts";
import type { SavedTurn } from "../conversation/record.ts";
import { listSessions, resume } from "../conversation/sessions.ts";
import { clip, count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { renderDiff } from "./render.ts";
import { cyan, dim } from "./terminal.ts";

export function sessions(invocation: Invocation): void {
  const sessions = listSessions(invocation.workspace.store);
  invocation.output({ sessions }, () => {
    const rows = sessions.map(({ id, title, turns }) => {
      const line = clip(title.replace(/\s+/g, " "), 60);
      return `${cyan(id)}  ${dim(count(turns, "turn").padEnd(8))}  ${line}`;
    });
    return rows.join("\n") || "No conversations are saved. They are, under --allow-write=.ibid.";
  });
}

/** Outside a conversation, it shows the latest one's. */
export function showDiffs({ app, index, chat, output }: Invocation): void {
  const turns: SavedTurn[] = (chat.conversation ?? resume(app, index, "")).turns;
  const ends = turns.map(({ result, unfinished }) => result ?? unfinished);
  const lost = ends.filter((end) => !end).length;
  if (lost > 0) warn(`Not listed: any changes of ${count(lost, "turn")} whose end was not saved.`);
  const patches = ends.flatMap((end) => end?.patches ?? []).filter((one) => one.applied);
  output({ patches }, () => {
    return patches.map(({ diff }) => renderDiff(diff)).join("\n") || "No diff was applied.";
  });
}
