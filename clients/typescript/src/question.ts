/** A request to spend, and the claims by which a receipt shows that it answers that request. */

import { createHash, randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { InvalidInput, refuseUnknown } from "./errors.js";
import { formatMicros, majorToMicros, minorToMicros } from "./money.js";
import type { SpendRequest, Terms, X402Offer } from "./wire.js";

/** One purchase. Give `url` or `domain` with an amount and a currency, or `url` with `x402`. */
export interface Spend {
  /** The address that is about to be paid. With `x402`, the one that answered 402. */
  url?: string | URL;
  /** A host or `host:port`, reached over https. */
  domain?: string;
  /** The price in major units (dollars). Anything finer than a millionth rounds up. */
  amount?: string | number | bigint;
  /** The price in minor units (cents). */
  amountMinor?: number;
  currency?: string;
  x402?: X402Offer;
  /** A note for the owner. It stays out of the ledger. */
  memo?: string;
}

type Claims = Readonly<Record<string, unknown>>;

/** It starts with the time, by which the gate keeps recent keys together on disk. */
function newIdempotencyKey(): string {
  return Math.floor(Date.now() / 1000).toString(16) + randomBytes(16).toString("base64url");
}

export class Question {
  readonly body: SpendRequest;
  readonly #expected: Claims;
  readonly #micros: bigint | undefined;

  constructor(spend: Spend) {
    const { url, domain, amount, amountMinor, currency, x402, memo, ...unknown } = { ...spend };
    refuseUnknown(unknown);
    // One key for each payment, never the caller's: a loop that reused one would count once.
    const idempotency_key = newIdempotencyKey();
    this.body = { url: url?.toString(), domain, memo, idempotency_key };
    const asked = { idempotency_key, ...targetClaims(this.body) };
    if (x402 != null) {
      for (const [field, value] of Object.entries({ domain, amount, amountMinor, currency })) {
        if (value != null) {
          throw new InvalidInput([field, "cannot go with x402; give only url and the terms"]);
        }
      }
      this.#expected = { ...asked, x402: termsOf(x402) };
      this.body.x402 = structuredClone(x402);
      return;
    }
    if (typeof currency !== "string" || !/^\s*[a-z]{3}\s*$/i.test(currency)) {
      throw new InvalidInput(["currency", "must be an ISO 4217 currency code, such as USD"]);
    }
    if ((amount == null) === (amountMinor == null)) {
      throw new InvalidInput(["amount", "give either amount or amountMinor, and not both"]);
    }
    const code = currency.trim().toUpperCase();
    this.#micros = amountMinor == null ? majorToMicros(amount) : minorToMicros(amountMinor, code);
    this.#expected = { ...asked, currency: code, x402: undefined };
    this.body.currency = code;
    if (amountMinor == null) this.body.amount = formatMicros(this.#micros);
    else this.body.amount_minor = amountMinor;
  }

  isAnsweredBy(claims: Claims): boolean {
    const expected = Object.entries(this.#expected);
    return (
      expected.every(([name, value]) => isDeepStrictEqual(claims[name], value)) &&
      (this.#micros === undefined || majorToMicros(claims.amount) === this.#micros)
    );
  }
}

// The gate refuses the addresses that parsers read in different ways.
function targetClaims({ url, domain }: SpendRequest): Claims {
  if ((url == null) === (domain == null)) {
    throw new InvalidInput(["url", "give either url or domain, and not both"]);
  }
  const target = URL.parse(url ?? `https://${String(domain).trim()}/`);
  if (!target) {
    throw new InvalidInput(
      url == null
        ? ["domain", "must name a valid host, such as api.example.com"]
        : ["url", "must be a whole address, such as https://api.example.com/search"],
    );
  }
  const plain = target.protocol === "http:";
  const port = Number(target.port || (plain ? 80 : 443));
  return {
    domain: target.hostname.replace(/\.$/, ""),
    url_sha256: url == null ? null : createHash("sha256").update(url).digest("hex"),
    scheme: plain ? "http" : undefined,
    port: port === 443 ? undefined : port,
  };
}

function termsOf({ version, requirements }: X402Offer): Terms {
  if (typeof requirements !== "object" || requirements === null) {
    throw new InvalidInput(["x402.requirements", "must be one entry of the challenge's accepts"]);
  }
  const timeout = requirements.maxTimeoutSeconds;
  const wholeSeconds = typeof timeout === "number" && Number.isSafeInteger(timeout) && timeout > 0;
  return {
    version,
    scheme: wordOrNull(requirements.scheme),
    network: wordOrNull(requirements.network),
    asset: wordOrNull(requirements.asset),
    atomic_amount: wordOrNull(version === 1 ? requirements.maxAmountRequired : requirements.amount),
    pay_to: wordOrNull(requirements.payTo),
    valid_for_s: wholeSeconds ? timeout : null,
  };
}

/** The gate takes 1 to 128 visible ASCII characters of a seller's text. */
export function wordOrNull(value: unknown): string | null {
  return typeof value === "string" && /^[!-~]{1,128}$/.test(value) ? value : null;
}
