/** The error of a request to a server. Its kind says whether another request could succeed. */
import { Failure } from "../system/errors.ts";

/** `rejected` means that the server refused the request, for a reason that we do not recognise. */
export type Kind = "retryable" | "throttled" | "too_long" | "rejected" | "final" | Unsupported;
/** A part of the request that this server does not take. */
type Unsupported = "effort" | "no_tools" | "no_usage";

export class ServerError extends Failure {
  /** `waitMs` is how long the server asked us to wait. */
  constructor(message: string, readonly kind: Kind = "final", readonly waitMs?: number) {
    super(message);
  }
}
