/** How a tool asks the user before it acts. */
import { Failure } from "../system/errors.ts";
import { someOf } from "../system/text.ts";
import type { FileSnapshot } from "../workspace/snapshot.ts";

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

/** Returns what to ask about a change. A write through a hard link changes files that its diff does not name. */
export function requestFor(action: string, diff: string, written: FileSnapshot[]): ApprovalRequest {
  const linked = written.filter(({ info }) => Number(info?.nlink) > 1).map(({ path }) => path);
  if (linked.length === 0) return { kind: "edit", action, diff };
  const details = `${
    someOf(linked)
  } has other hard links, perhaps outside the repository. They all change too.`;
  return { kind: "linked edit", action, diff, details };
}
