/** Letting the policy allow what the x402 client's default limits would refuse. */

import type { PaymentRequirements, x402Client } from "@x402/fetch";

type Controls = Exclude<Parameters<x402Client["setSpendControls"]>[0], false>;
type Select = (this: x402Client, ...args: unknown[]) => PaymentRequirements | undefined;

// The client has no public way to read its limits, or to choose without signing.
const SELECT = "selectPaymentRequirements";

/** The client chooses as it would unguarded. Only if it takes nothing are its defaults lifted. */
export function liftDefaultLimits(client: x402Client): void {
  const select: Select = Reflect.get(client, SELECT);
  Reflect.set(client, SELECT, (...args: unknown[]) => {
    let refusal: unknown = new Error("The client's selector took none of the payment options.");
    for (const controls of loosening(Reflect.get(client, "spendControls"))) {
      try {
        const chosen = select.apply(Object.create(client).setSpendControls(controls), args);
        if (chosen) return chosen;
      } catch (error) {
        refusal = error;
      }
    }
    throw refusal;
  });
}

/** The user's controls, then without the default $1 limit, then without the default asset list. */
function loosening(own: Controls | false): (Controls | false)[] {
  // A chosen dollar limit covers only default assets, so to admit others would get round it.
  if (own === false || (own.maxAmountPerPayment ?? false) !== false) return [own];
  const anyPrice: Controls = { ...own, maxAmountPerPayment: false };
  return [own, anyPrice, { ...anyPrice, allowedAssets: own.allowedAssets ?? true }];
}
