/** How a tool asks the user before it acts. */
import { Failure } from "../system/errors.ts";

export interface ApprovalRequest {
  /** "All" covers one kind. `--yes` covers only an `edit`, a listed `command`, a `note` and a `plan`. */
  kind:
    | "edit"
    | "linked edit"
    | "command"
    | "unlisted"
    | "note"
    | "guess"
    | "steps"
    | "plan"
    | "file";
  /** What would be done, such as "Edit main.ts". */
  action: string;
  diff?: string;
  /** Whether the user may choose to be asked file by file. */
  hasParts?: boolean;
  /** The steps of a plan, or what a diff does not show. */
  details?: string;
  /** Why the model wants it, in its own words. */
  reason?: string;
}

export interface Decision {
  approved: boolean;
  /** Whether the user wants to be asked file by file. */
  byPart?: boolean;
  reason?: string;
}

/** How the reason for a refusal starts if there was nobody to ask. */
export const NO_TERMINAL = "there is no terminal to ask in";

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
