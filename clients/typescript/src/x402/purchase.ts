/** One request to one URL, paid for if it answers 402. It follows no redirect. */

import { type PaymentPayload, wrapFetchWithPayment, type x402HTTPClient } from "@x402/fetch";
import { InvalidInput, SpendgateError } from "../errors.js";
import type { Gate } from "../gate.js";
import { wordOrNull } from "../question.js";
import type { Receipt } from "../receipt.js";
import type { X402Offer } from "../wire.js";
import { type Judge, judgedBy } from "./hooks.js";

export class Purchase implements Judge {
  /** The allow of the last payment that was signed. */
  receipt: Receipt | undefined;
  /** By the option that was allowed, and by the payload that was signed for it. */
  readonly #allows = new Map<object, Receipt>();
  readonly #url: string;
  #answeredElsewhere = false;
  #refusal: SpendgateError | undefined;

  constructor(
    private readonly request: Request,
    private readonly client: x402HTTPClient,
    private readonly gate: Gate,
    private readonly send: (request: Request) => Promise<Response>,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#url = request.url.replace(/#.*/s, "");
  }

  async fetch(): Promise<Response> {
    const paying = wrapFetchWithPayment(
      (sent) => this.#exchange(sent as Request),
      this.#judgedClient(),
    );
    try {
      return await paying(this.request.body ? this.request.clone() : this.request);
    } catch (error) {
      // The x402 wrapper keeps only the message of an error.
      this.signal?.throwIfAborted();
      throw this.#refusal ?? error;
    }
  }

  async authorize(offer: X402Offer): Promise<void> {
    if (this.#answeredElsewhere) {
      const mend = 'must honour redirect: "manual" and keep Response.url, to show who asks for pay';
      throw new InvalidInput(["fetch", mend]);
    }
    this.signal?.throwIfAborted();
    const spend = { url: this.#url, x402: offer };
    const receipt = await this.gate.authorizeSpend(spend, { signal: this.signal });
    this.signal?.throwIfAborted();
    this.#allows.set(offer.requirements, receipt);
  }

  signed(option: object, payload: PaymentPayload): void {
    this.receipt = this.#allows.get(option);
    if (this.receipt) this.#allows.set(payload, this.receipt);
  }

  /** The user's client as this purchase alone sees it. */
  #judgedClient(): x402HTTPClient {
    const view: x402HTTPClient = Object.create(this.client);
    view.createPaymentPayload = async (challenge) => {
      try {
        const payload = await this.client.createPaymentPayload(judgedBy(this, challenge));
        if (this.#allows.delete(payload)) return payload;
        const mend = "a recovery hook must sign with a guarded client's createPaymentPayload";
        throw new InvalidInput(["client", `made a payment that the gate did not judge; ${mend}`]);
      } catch (error) {
        if (error instanceof SpendgateError) this.#refusal = error;
        throw error;
      }
    };
    return view;
  }

  async #exchange(request: Request): Promise<Response> {
    const response = await this.send(request);
    this.#answeredElsewhere ||= response.redirected || response.url !== this.#url;
    if (this.receipt) this.#report(this.receipt, response);
    return response;
  }

  // Read from the headers, since the client's own response hook never fires for version 1.
  #report(receipt: Receipt, { headers }: Response): void {
    let said: Record<string, unknown>;
    try {
      said = { ...this.client.getPaymentSettleResponse((name) => headers.get(name)) };
    } catch {
      return; // the seller said nothing that can be read
    }
    if (typeof said.success !== "boolean") return;
    this.gate.reportInBackground(receipt, {
      success: said.success,
      transaction: wordOrNull(said.transaction),
      errorReason: typeof said.errorReason === "string" ? said.errorReason : null,
    });
  }
}
