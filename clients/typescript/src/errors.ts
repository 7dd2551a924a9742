/**
 * Every error of the SDK. Each one means "do not pay".
 *
 *     SpendgateError
 *     ├── SpendDenied       the gate signed a deny
 *     ├── InvalidReceipt    the answer did not verify
 *     ├── GateUnavailable   no answer, after retries
 *     ├── RequestRefused    the gate answered with a problem: a bad key, say
 *     └── InvalidInput      a bad argument or setting
 *     AgentCancelled        the run or its guard says stop
 */

import type { Receipt } from "./receipt.js";
import type { Problem, Reason } from "./wire.js";

/** The base of every error that the SDK throws. */
export class SpendgateError extends Error {
  override name = "SpendgateError";
}

/** The agent must stop. It is no `SpendgateError`, which callers catch in order to go on. */
export class AgentCancelled extends Error {
  override name = "AgentCancelled";

  constructor(
    readonly code: string,
    words: string,
  ) {
    super(`${words} (${code})`);
  }
}

/** The gate signed a deny. */
export class SpendDenied extends SpendgateError {
  override name = "SpendDenied";
  readonly codes: string[];
  /** When asking again could pass; null means never. */
  readonly retryAt: Date | null;
  /** Whether an owner's answer to `receipt.approvalId` is all that stands in the way. */
  readonly awaitsApproval: boolean;

  constructor(
    readonly receipt: Receipt,
    readonly reasons: Reason[],
  ) {
    const why = reasons.map(({ code, message }) => `${message} (${code})`).join(" ");
    const when = receipt.retryAt?.toISOString();
    const awaitsApproval = reasons.length === 1 && reasons[0]?.code === "approval_required";
    let outlook = when ? `It could pass at ${when}.` : "Waiting will not help.";
    if (awaitsApproval) outlook = `Ask again once an owner has approved ${receipt.approvalId}.`;
    super(`${why} ${outlook}`);
    this.awaitsApproval = awaitsApproval;
    this.codes = reasons.map(({ code }) => code);
    this.retryAt = receipt.retryAt;
  }
}

/** A receipt is forged, has expired or answers another request. */
export class InvalidReceipt extends SpendgateError {
  override name = "InvalidReceipt";
}

/** The gate could not be reached, was overloaded or gave an answer that is not a gate's. */
export class GateUnavailable extends SpendgateError {
  override name = "GateUnavailable";
}

/** The gate refused the request and recorded no decision. */
export class RequestRefused extends SpendgateError {
  override name = "RequestRefused";
  readonly status: number;
  readonly code: string;

  constructor(readonly problem: Problem) {
    super(problem.detail);
    this.status = problem.status;
    this.code = problem.code;
  }
}

export type Fault = readonly [field: string, mend: string];

/** One or more fields are wrong. `faults` pairs each field with how to mend it. */
export class InvalidInput extends SpendgateError {
  override name = "InvalidInput";
  readonly faults: Fault[];

  constructor(...faults: Fault[]) {
    super(faults.map(([field, mend]) => `${field}: ${mend}`).join("; "));
    this.faults = faults;
  }
}

/** So that a typo, in a pinned key's name say, never drops a check. */
export function refuseUnknown(leftOver: object): void {
  const [field] = Object.keys(leftOver);
  if (field !== undefined) {
    throw new InvalidInput([field, "is not a known field; check its spelling"]);
  }
}
