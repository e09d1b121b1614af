/** Has the edits of one reply approved together. They are first tried out on copies, to learn their diffs. */
import { Seen } from "../citations/seen.ts";
import type { ToolCall } from "../model/messages.ts";
import { someOf } from "../system/text.ts";
import { onWarning } from "../system/warnings.ts";
import { exactText, targetOf } from "../workspace/target.ts";
import type { Approver, Decision } from "./approval.ts";
import { unifiedDiff } from "./diff.ts";
import { Editor } from "./edit.ts";
import { fileTools } from "./files.ts";
import { readFile } from "./read.ts";
import { runTool, type ToolContext } from "./tool.ts";

/** The user's decision on each change, by its diff. */
export async function approveTogether(
  editor: Editor,
  calls: ToolCall[],
  context: ToolContext,
): Promise<Map<string, Decision>> {
  const { workspace, approve, seen, patches } = editor;
  const trial = new Editor(workspace, approve, new Seen(seen), [...patches]);
  trial.copies = new Map();
  const tools = [trial.editFile, ...fileTools(trial)];
  const isEdit = (call: ToolCall): boolean => tools.some(({ name }) => name === call.name);
  const decisions = new Map<string, Decision>();
  if (calls.filter(isEdit).length < 2) return decisions;

  const faults: string[] = [];
  for (const call of calls.filter((call) => isEdit(call) || call.name === readFile.name)) {
    // The real run gives the same warnings.
    const { text, error } = await onWarning(
      () => {},
      () => runTool([...tools, readFile], call, { ...context, guides: undefined }),
    );
    trial.seen.recordPending([{ role: "tool", content: text }]);
    if (error && isEdit(call)) {
      faults.push(`One edit cannot apply: ${error.split(/\n|(?<=\.) /)[0]}`);
    }
  }
  const files = [...Map.groupBy(trial.patches.slice(patches.length), ({ path }) => path)];
  if (files.length === 0) return decisions;

  const diffs = await Promise.all(files.map(([path, ofFile]) => {
    const isPlain = ofFile.every(({ kind }) => kind === "edit");
    if (!isPlain) return ofFile.map(({ diff }) => diff).join("");
    return unifiedDiff(
      path,
      exactText(targetOf(workspace, path)),
      exactText(trial.copies!.get(path)!),
    );
  }));
  // An interrupt at the prompt leaves the calls to be cancelled one by one, so that each gets its result.
  const ask: Approver = (request) => approve(request).catch(() => ({ approved: false }));
  const whole = await ask({
    kind: "edit",
    action: `Change ${someOf(files.map(([path]) => path))}`,
    diff: diffs.join(""),
    details: faults.join("\n"),
    reason: context.reason,
    hasParts: files.length > 1,
  });
  for (const [at, [path, ofFile]] of files.entries()) {
    const decision = whole.byPart
      ? await ask({ kind: "edit", action: `Change ${path}`, diff: diffs[at] })
      : whole;
    for (const { diff } of ofFile) decisions.set(diff, decision);
    if (!decision.approved) decisions.set(path, decision);
  }
  return decisions;
}
