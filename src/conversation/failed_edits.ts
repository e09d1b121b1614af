/** Finds the edits that a model tried and never made, whatever its answer says of them. */
import { attempt } from "../system/errors.ts";
import { HELD_BACK, NO_CHANGE } from "../tools/edit.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { TurnResult } from "./result.ts";

const EDITING_TOOLS = ["edit_file", "write_file", "move_file", "delete_file"];

/** One sentence for each file whose edit failed and was not made again. What the user declined is no failure. */
export function failedEdits({ tool_calls }: TurnResult, workspace: Workspace): string[] {
  const edits = tool_calls.filter(({ name }) => EDITING_TOOLS.includes(name)).map((call) => {
    const named = `${call.arguments.path ?? "a file"}`;
    return { ...call, path: attempt(() => workspace.locate(named)) ?? named };
  });
  const failed = edits.filter(({ name, path, error, skipped, arguments: args }, at) => {
    if (!error || error === NO_CHANGE || skipped === "declined") return false;
    const later = edits.slice(at + 1).filter((one) => !one.error || one.skipped === "declined");
    // A path that does not exist was a slip, and any later edit may have mended it.
    const isSlip = !workspace.has(path) &&
      (args.path === undefined || (name === "edit_file" && args.old));
    if (!later.some((one) => isSlip || one.path === path)) return true;
    // An edit that only waited for another is made again as it was, unless the model forgets it.
    if (error !== HELD_BACK || name !== "edit_file" || later.some(({ skipped }) => skipped)) {
      return false;
    }
    const text = attempt(() => workspace.readText(path).replaceAll("\r\n", "\n")) ?? "";
    return text.includes(`${args.old}`) && !text.includes(`${args.new}`);
  });
  const causes = new Map(failed.map(({ path, error }) => [path, error!.split(/\n|(?<=\.) /)[0]]));
  return [...causes].map(([path, cause]) =>
    `An edit of ${path} was not made. The model was told: ${cause}`
  );
}
