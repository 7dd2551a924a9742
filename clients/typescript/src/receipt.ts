/** Checking that a receipt is the gate's own answer to this very request. */

import { compactVerify, errors } from "jose";
import { isCanonicalBase64url } from "./base64url.js";
import { InvalidInput, InvalidReceipt, SpendDenied, SpendgateError } from "./errors.js";
import type { Journal } from "./journal.js";
import type { TrustedKeys } from "./keys.js";
import type { Question } from "./question.js";
import type { SpendReply, Terms } from "./wire.js";

const RECEIPT_TYPE = "spendgate-receipt+jwt";
const FORMAT_VERSION = 1;

/** What the gate signed. The ledger's format lists every claim. */
export interface ReceiptClaims {
  readonly [claim: string]: unknown;
  readonly iss: string;
  readonly seq: number;
  readonly decision: SpendReply["decision"];
  readonly reasons: string[];
  readonly amount: string | null;
  readonly currency: string | null;
  readonly domain: string;
  readonly policy_version: number | null;
  readonly x402?: Terms;
  readonly exp?: number;
  readonly retry_at?: number;
  readonly approval_id?: string;
}

/** A verified decision. Every field but `remaining` comes from the signed claims. */
export interface Receipt {
  readonly receiptId: string;
  /** A decimal string; null only on the deny of x402 terms that cannot be valued. */
  readonly amount: string | null;
  readonly currency: string | null;
  readonly domain: string;
  readonly policyVersion: number | null;
  readonly remaining: string | null;
  readonly expiresAt: Date | null;
  readonly retryAt: Date | null;
  readonly approvalId: string | null;
  readonly jws: string;
  readonly claims: ReceiptClaims;
}

/** The receipt, if it is a live allow of `question`. Throws in every other case. */
export async function acceptAllow(
  reply: SpendReply,
  keys: TrustedKeys,
  question: Question,
  journal: Journal | undefined,
): Promise<Receipt> {
  try {
    const claims = await verifiedClaims(reply.receipt, keys);
    if (!question.isAnsweredBy(claims)) {
      throw new InvalidReceipt("The receipt answers another request.");
    }
    journal?.keep(reply.receipt);
    return liveAllow(claims, reply);
  } catch (cause) {
    if (cause instanceof SpendgateError && !(cause instanceof InvalidInput)) throw cause;
    const why = cause instanceof errors.JOSEError ? cause.message : "its claims are malformed";
    throw new InvalidReceipt(`The receipt is refused: ${why}.`, { cause });
  }
}

async function verifiedClaims(jws: string, keys: TrustedKeys): Promise<ReceiptClaims> {
  if (!jws.split(".").every(isCanonicalBase64url)) {
    throw new InvalidReceipt("The receipt is not in canonical base64url.");
  }
  const { payload, protectedHeader } = await compactVerify(
    jws,
    (header) => keys.find(String(header.kid)),
    { algorithms: ["EdDSA"] },
  );
  const claims: ReceiptClaims = JSON.parse(Buffer.from(payload).toString());
  const plainHeader = Object.keys(protectedHeader).length === 3;
  if (!plainHeader || protectedHeader.typ !== RECEIPT_TYPE || claims.kind !== "decision") {
    throw new InvalidReceipt("The gate's answer is signed, but is not a receipt.");
  }
  keys.checkInOffice(String(protectedHeader.kid), Math.max(Number(claims.iat), claims.exp ?? 0));
  if (claims.v !== FORMAT_VERSION) {
    throw new InvalidReceipt(`The receipt has format ${claims.v}. Upgrade this SDK to read it.`);
  }
  return claims;
}

function liveAllow(claims: ReceiptClaims, reply: SpendReply): Receipt {
  const receipt: Receipt = {
    receiptId: `rcpt_${claims.iss.split("/").at(-1)}_${claims.seq}`,
    amount: claims.amount,
    currency: claims.currency,
    domain: claims.domain,
    policyVersion: claims.policy_version,
    remaining: reply.remaining,
    expiresAt: moment(claims.exp),
    retryAt: moment(claims.retry_at),
    approvalId: claims.approval_id ?? null,
    jws: reply.receipt,
    claims,
  };
  if (claims.decision !== "allow") {
    const messages = new Map(reply.reasons.map(({ code, message }) => [code, message]));
    const reasons = claims.reasons.map((code) => ({ code, message: messages.get(code) ?? "" }));
    throw new SpendDenied(receipt, reasons);
  }
  if (typeof claims.exp !== "number") throw new InvalidReceipt("The allow has no expiry.");
  const lateS = Date.now() / 1000 - claims.exp;
  if (lateS >= 0) {
    throw new InvalidReceipt(
      `The allow expired ${lateS.toFixed(0)} s ago by this machine's clock. ` +
        "If it is fresh, this clock and the gate's disagree.",
    );
  }
  return receipt;
}

function moment(unixS: number | null | undefined): Date | null {
  return unixS == null ? null : new Date(unixS * 1000);
}
