/** Which keys may sign a receipt: the pinned one and its successors, or else the published ones. */

import { type CryptoKey, calculateJwkThumbprint, compactVerify, importJWK } from "jose";
import { isCanonicalBase64url } from "./base64url.js";
import type { Connection } from "./connection.js";
import { InvalidInput, InvalidReceipt } from "./errors.js";
import type { KeySet } from "./wire.js";

const HANDOVER_TYPE = "spendgate-handover+jwt";
// A rotation takes a moment to reach every ledger, and the old key's last allows live a minute.
const HANDOVER_GRACE_S = 360;

export class TrustedKeys {
  readonly #gate: Connection;
  readonly #pinned: string | undefined;
  readonly #byId = new Map<string, CryptoKey>();
  readonly #retiredAtS = new Map<string, number>();
  #fetching: Promise<void> | undefined;

  constructor(gate: Connection, pinned: string | undefined) {
    this.#gate = gate;
    this.#pinned = pinned === undefined ? undefined : String(pinned).trim();
    if (this.#pinned !== undefined && !isPublicKey(this.#pinned)) {
      const mend = "must be an Ed25519 public key: 43 characters of base64url";
      throw new InvalidInput(["publicKey", mend]);
    }
  }

  async load(): Promise<void> {
    if (this.#byId.size > 0) return;
    await (this.#pinned === undefined ? this.#refresh() : this.#trust(this.#pinned));
  }

  async find(keyId: string): Promise<CryptoKey> {
    if (!this.#byId.has(keyId)) await this.#refresh(); // the gate may have rotated its key
    const key = this.#byId.get(keyId);
    if (key) return key;
    const named = JSON.stringify(keyId.slice(0, 43));
    throw new InvalidReceipt(`The receipt is signed by a key that is not trusted (${named}).`);
  }

  /** Throws if the key had handed over before `atS`. */
  checkInOffice(keyId: string, atS: number): void {
    const retiredAtS = this.#retiredAtS.get(keyId);
    if (retiredAtS !== undefined && !(atS <= retiredAtS + HANDOVER_GRACE_S)) {
      throw new InvalidReceipt("The receipt is signed by a key that had been retired.");
    }
  }

  /** Concurrent callers share one attempt. */
  #refresh(): Promise<void> {
    this.#fetching ??= this.#fetch().finally(() => {
      this.#fetching = undefined;
    });
    return this.#fetching;
  }

  async #fetch(): Promise<void> {
    const published = await this.#gate.call<KeySet>(
      "/.well-known/jwks.json",
      ({ keys }) => Array.isArray(keys) && keys.length > 0 && keys.every((k) => isPublicKey(k?.x)),
    );
    for (const { x, handover } of published.keys.toReversed()) {
      if (handover) await this.#follow(handover);
      if (this.#pinned === undefined) await this.#trust(x);
    }
  }

  async #follow(handover: string): Promise<void> {
    const signer = ({ kid }: { kid?: string }) => this.#byId.get(String(kid)) as CryptoKey;
    const verified = await compactVerify(handover, signer, { algorithms: ["EdDSA"] }).catch(
      () => undefined, // from before the pinned key, or forged
    );
    if (verified?.protectedHeader.typ !== HANDOVER_TYPE) return;
    const oldId = String(verified.protectedHeader.kid);
    // A key hands over once. A second handover could only come from a thief.
    if (this.#retiredAtS.has(oldId)) return;
    const { public_key, iat } = JSON.parse(Buffer.from(verified.payload).toString());
    await this.#trust(public_key);
    this.#retiredAtS.set(oldId, Number(iat));
  }

  async #trust(x: string): Promise<void> {
    const jwk = { kty: "OKP", crv: "Ed25519", x } as const;
    this.#byId.set(await calculateJwkThumbprint(jwk), await importJWK(jwk, "EdDSA"));
  }
}

function isPublicKey(text: unknown): boolean {
  return typeof text === "string" && text.length === 43 && isCanonicalBase64url(text);
}
