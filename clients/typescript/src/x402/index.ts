/** A fetch that pays x402 challenges, and asks the gate before each signature. */

import { x402Client, type x402ClientConfig, x402HTTPClient } from "@x402/fetch";
import { InvalidInput, refuseUnknown } from "../errors.js";
import { Gate } from "../gate.js";
import type { Receipt } from "../receipt.js";
import { installHooks } from "./hooks.js";
import { Purchase } from "./purchase.js";
import { isRedirect, MAX_REDIRECTS, nextHop } from "./redirects.js";

export interface GuardOptions {
  /** Default: `new Gate()`, which reads the environment. */
  gate?: Gate;
  /** Sends the requests, and must not pay by itself. Default: the global fetch. */
  fetch?: typeof fetch;
}

const receipts = new WeakMap<Response, Receipt>();

/**
 * Takes the place of `wrapFetchWithPayment` and `wrapFetchWithPaymentFromConfig`. Unless the gate
 * allows a payment, the returned fetch signs nothing and throws a `SpendgateError`.
 *
 * A client that is passed in stays guarded: it no longer signs for any other caller.
 */
export function guardedFetch(
  wallet: x402ClientConfig | x402Client | x402HTTPClient,
  { gate = new Gate(), fetch: transport = globalThis.fetch, ...unknown }: GuardOptions = {},
): typeof fetch {
  refuseUnknown(unknown);
  const client = guardedClient(wallet);
  return async (input, init) => {
    const asked = new Request(input, init);
    const { redirect } = asked;
    // Node's copies of a request lose the dispatcher, and the signal once garbage is collected.
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    const send = (copy: Request) => transport(copy, { signal, dispatcher: init?.dispatcher });
    let request = new Request(asked, { redirect: "manual" });
    let receipt: Receipt | undefined;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      let response: Response;
      if (receipt) {
        // One call pays one URL, or a chain of redirects could charge at every hop.
        response = await send(request.clone());
      } else {
        const purchase = new Purchase(request, client, gate, send, signal);
        response = await purchase.fetch();
        receipt = purchase.receipt;
      }
      if (redirect === "manual" || !isRedirect(response)) {
        if (receipt) receipts.set(response, receipt);
        if (hops > 0) Object.defineProperty(response, "redirected", { value: true });
        return response;
      }
      await response.body?.cancel();
      if (redirect === "error") throw new TypeError('A redirect came, and redirect is "error".');
      request = await nextHop(request, response);
    }
    throw new TypeError(`There were more than ${MAX_REDIRECTS} redirects.`);
  };
}

/** The allow under which a guarded fetch paid for `response`; undefined if it signed nothing. */
export function receiptFor(response: Response): Receipt | undefined {
  return receipts.get(response);
}

function guardedClient(wallet: x402ClientConfig | x402Client | x402HTTPClient): x402HTTPClient {
  const given =
    "schemes" in Object(wallet) ? x402Client.fromConfig(wallet as x402ClientConfig) : wallet;
  // The HTTP client has no getter for the one that signs.
  const signing = given instanceof x402HTTPClient ? Reflect.get(given, "client") : given;
  if (typeof signing?.onBeforePaymentCreation !== "function") {
    throw new InvalidInput(["client", "must be an x402Client, an x402HTTPClient or { schemes }"]);
  }
  installHooks(signing);
  return given instanceof x402HTTPClient ? given : new x402HTTPClient(signing);
}
