/** Has the edits of one reply approved together. They are first tried out on copies, to learn their diffs. */
import { Editor, NO_CHANGE, readFile, runTool } from "../../tools.ts";
import { Seen } from "../citations/seen.ts";
import type { ToolCall } from "../model/messages.ts";
import { Interrupted } from "../system/errors.ts";
import { someOf } from "../system/text.ts";
import { onWarning } from "../system/warnings.ts";
import { exactText, snapshotOf } from "../workspace/snapshot.ts";
import { type Approver, type Decision, requestFor } from "./approval.ts";
import { unifiedDiff } from "./diff.ts";
import { fileTools } from "./files.ts";
import type { ToolContext } from "./tool.ts";

/**
 * Gives `editor` the user's decision on each change, or holds them all back if one cannot apply.
 * The calls from a command on are left for later, so that the user sees what that command will meet.
 */
export async function approveTogether(
  editor: Editor,
  all: ToolCall[],
  context: ToolContext,
): Promise<void> {
  const command = all.findIndex(({ name }) => name === "run_command");
  const calls = command < 0 ? all : all.slice(0, command);
  const { workspace, approve, seen, patches } = editor;
  const dry = new Editor(workspace, approve, new Seen(seen), [...patches]);
  dry.dryRun = new Map();
  const tools = [dry.editFile, ...fileTools(dry)];
  const isEdit = (call: ToolCall): boolean => tools.some(({ name }) => name === call.name);
  const decisions = editor.decisions = new Map<string, Decision>();
  editor.isHeldBack = false;
  if (calls.filter(isEdit).length < 2) return;

  for (const call of calls.filter((call) => isEdit(call) || call.name === readFile.name)) {
    // The real run gives the same warnings.
    const { text, error } = await onWarning(
      () => {},
      () => runTool([...tools, readFile], call, { ...context, guides: undefined }),
    );
    dry.seen.recordPending([{ role: "tool", content: text }]);
    if (error && error !== NO_CHANGE && isEdit(call)) editor.isHeldBack = true;
  }
  const files = [...Map.groupBy(dry.patches.slice(patches.length), ({ path }) => path)];
  if (files.length === 0 || editor.isHeldBack) return;

  const diffs = await Promise.all(files.map(([path, ofFile]) => {
    const isPlain = ofFile.every(({ kind }) => kind === "edit");
    if (!isPlain) return ofFile.map(({ diff }) => diff).join("");
    return unifiedDiff(
      path,
      exactText(snapshotOf(workspace, path)),
      exactText(dry.dryRun!.get(path)!),
    );
  }));
  // An interrupt at the prompt leaves the calls to be cancelled one by one, so that each gets its result.
  const ask: Approver = (request) =>
    approve(request).catch((error) => {
      if (error instanceof Interrupted || context.signal?.aborted) return { approved: false };
      throw error;
    });
  const written = files.map(([path, ofFile]) =>
    ofFile.some(({ kind }) => kind === "edit") ? [dry.dryRun!.get(path)!] : []
  );
  const whole = await ask({
    ...requestFor(`Change ${someOf(files.map(([path]) => path))}`, diffs.join(""), written.flat()),
    reason: context.reason,
    hasParts: files.length > 1,
  });
  for (const [at, [path, ofFile]] of files.entries()) {
    const decision = whole.byPart
      ? await ask(requestFor(`Change ${path}`, diffs[at], written[at]))
      : whole;
    for (const { diff } of ofFile) decisions.set(diff, decision);
    if (!decision.approved) decisions.set(path, decision);
  }
}
