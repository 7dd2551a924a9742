/** The hooks that stand between an x402 client's choice of an option and its signature. */

import type { PaymentPayload, PaymentRequired, x402Client } from "@x402/fetch";
import { InvalidInput } from "../errors.js";
import type { X402Offer } from "../wire.js";
import { liftDefaultLimits } from "./limits.js";

// Registered symbols, so that two copies of this package still ask once for a signature.
const GUARDED = Symbol.for("spendgate.guarded");
const JUDGE = Symbol.for("spendgate.judge");
const UNLIMITED_APPROVAL = "erc20ApprovalGasSponsoring";

/** Knows which URL a challenge came from. */
export interface Judge {
  authorize(offer: X402Offer): Promise<void>;
  signed(option: object, payload: PaymentPayload): void;
}

type Challenge = PaymentRequired & { [JUDGE]?: Judge };

/**
 * The judge travels on the challenge, which is all that a hook is given. So concurrent purchases
 * cannot mix, a recovery hook's `{...paymentRequired}` keeps it, and a seller's JSON cannot name it.
 */
export function judgedBy(judge: Judge, challenge: PaymentRequired): Challenge {
  return { ...challenge, accepts: challenge.accepts.map((one) => ({ ...one })), [JUDGE]: judge };
}

/** From now on `client` signs only what a judge has authorized. A second call changes nothing. */
export function installHooks(client: x402Client): void {
  if (GUARDED in client) return;
  Object.defineProperty(client, GUARDED, { value: true });
  liftDefaultLimits(client);
  client.onBeforePaymentCreation(async ({ paymentRequired, selectedRequirements }) => {
    delete paymentRequired.extensions?.[UNLIMITED_APPROVAL];
    // Frozen, so that no later hook can change the terms between the allow and the signature.
    const requirements = Object.freeze(selectedRequirements);
    await judgeOf(paymentRequired).authorize({
      version: paymentRequired.x402Version,
      requirements,
    });
  });
  client.onAfterPaymentCreation(async ({ paymentRequired, selectedRequirements, paymentPayload }) =>
    judgeOf(paymentRequired).signed(selectedRequirements, paymentPayload),
  );
}

function judgeOf(challenge: Challenge): Judge {
  const judge = challenge[JUDGE];
  if (judge) return judge;
  const mend = "is guarded, and cannot tell which URL asked for payment; pay through guardedFetch";
  throw new InvalidInput(["client", mend]);
}
