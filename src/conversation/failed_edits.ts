/** Finds the edits that a model tried and never made, whatever its answer says of them. */
import { HELD_BACK, NO_CHANGE } from "../../tools.ts";
import { titleOf } from "../rag/terms.ts";
import { attempt } from "../system/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { TurnResult } from "./result.ts";

/** Matches our editing tools, and names that a model knows from elsewhere, such as `str_replace`. */
const EDITING_TOOL = /edit|write|replace|create|move|delete|apply/;

/** One sentence for each file whose edit failed and was not made again. What the user declined is no failure. */
export function failedEdits({ tool_calls }: TurnResult, workspace: Workspace): string[] {
  const edits = tool_calls.filter(({ name }) => EDITING_TOOL.test(name)).map((call) => {
    const named = `${call.arguments.path ?? "a file"}`;
    return { ...call, path: attempt(() => workspace.locate(named)) ?? named };
  });
  const isSame = (a: object, b: object): boolean => JSON.stringify(a) === JSON.stringify(b);
  const heldBack = edits.filter(({ error }) => error === HELD_BACK);
  const failed = edits.filter(({ name, path, error, skipped, arguments: args }, at) => {
    if (!error || error === NO_CHANGE || skipped === "declined") return false;
    if (edits.some((one) => !one.error && isSame(one.arguments, args))) return false;
    // An edit that is sent again because it was held back does not replace another failed edit.
    const later = edits.slice(at + 1).filter((one) => {
      const isResent = error !== HELD_BACK &&
        heldBack.some((held) => isSame(held.arguments, one.arguments));
      return (!one.error && !isResent) || one.skipped === "declined";
    });
    // A later edit replaces this one if it is of the same file, or the same change under the right path.
    const replaces = (one: typeof later[number]): boolean =>
      one.path === path || args.path === undefined ||
      isSame({ ...one.arguments, path: "" }, { ...args, path: "" }) ||
      (!workspace.has(path) && titleOf(one.path) === titleOf(path));
    if (!later.some(replaces)) return true;
    // A held-back edit was valid, so look in the file to see whether the model sent it again.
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
