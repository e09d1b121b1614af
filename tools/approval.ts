/** How a tool gets the user's consent. Tools ask; the command line does the asking. */
import { Failure } from "../workspace/errors.ts";

export interface Request {
  /** "All" covers one kind. `--yes` covers neither a `guess` at the check, nor more `steps`. */
  kind: "edit" | "command" | "note" | "guess" | "steps";
  /** What would be done, such as "Edit main.ts". */
  action: string;
  diff?: string;
}

export interface Verdict {
  approved: boolean;
  reason?: string;
}

export type Approver = (request: Request) => Promise<Verdict>;

/** Throws what the model should hear, unless the user approves. */
export async function obtain(approve: Approver, request: Request): Promise<void> {
  const { approved, reason } = await approve(request);
  if (approved) return;
  throw new Failure(`The user declined, so nothing was done.${reason ? ` Reason: ${reason}` : ""}`);
}
