/** How a tool asks the user before it acts. */
import { Failure } from "../system/errors.ts";

export interface ApprovalRequest {
  /** "All" covers one kind. `--yes` covers no `guess` at the check, more `steps` or ignored `file`. */
  kind: "edit" | "command" | "note" | "guess" | "steps" | "plan" | "file";
  /** What would be done, such as "Edit main.ts". */
  action: string;
  diff?: string;
  /** The steps of a plan. */
  details?: string;
  /** Why the model wants it, in its own words. */
  reason?: string;
}

export interface Decision {
  approved: boolean;
  reason?: string;
}

export type Approver = (request: ApprovalRequest) => Promise<Decision>;

/** The user said no. The message is for the model. */
export class Declined extends Failure {
  constructor(reason?: string) {
    super(`The user declined, so nothing was done.${reason ? ` Reason: ${reason}` : ""}`);
  }
}

export async function requireApproval(approve: Approver, request: ApprovalRequest): Promise<void> {
  const { approved, reason } = await approve(request);
  if (!approved) throw new Declined(reason);
}
