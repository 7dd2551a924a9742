/** Which keys may sign a receipt: the pinned one, or else those that the gate publishes. */

import { type CryptoKey, calculateJwkThumbprint, importJWK } from "jose";
import { isCanonicalBase64url } from "./base64url.js";
import type { Connection } from "./connection.js";
import { InvalidInput, InvalidReceipt } from "./errors.js";
import type { KeySet } from "./wire.js";

export class TrustedKeys {
  readonly #gate: Connection;
  readonly #pinned: string | undefined;
  #byId: Promise<Map<string, CryptoKey>> | undefined;

  constructor(gate: Connection, pinned: string | undefined) {
    this.#gate = gate;
    this.#pinned = pinned === undefined ? undefined : String(pinned).trim();
    if (this.#pinned !== undefined && !isPublicKey(this.#pinned)) {
      const mend = "must be an Ed25519 public key: 43 characters of base64url";
      throw new InvalidInput(["publicKey", mend]);
    }
  }

  /** Concurrent callers share one attempt, and a failed one is forgotten. */
  load(): Promise<Map<string, CryptoKey>> {
    this.#byId ??= this.#import().catch((error: unknown) => {
      this.#byId = undefined;
      throw error;
    });
    return this.#byId;
  }

  async find(keyId: string): Promise<CryptoKey> {
    const key = (await this.load()).get(keyId);
    if (key) return key;
    const named = JSON.stringify(keyId.slice(0, 43));
    throw new InvalidReceipt(`The receipt is signed by a key that is not trusted (${named}).`);
  }

  async #import(): Promise<Map<string, CryptoKey>> {
    const texts = this.#pinned === undefined ? await this.#published() : [this.#pinned];
    const byId = new Map<string, CryptoKey>();
    for (const x of texts) {
      const jwk = { kty: "OKP", crv: "Ed25519", x } as const;
      byId.set(await calculateJwkThumbprint(jwk), await importJWK(jwk, "EdDSA"));
    }
    return byId;
  }

  async #published(): Promise<string[]> {
    const published = await this.#gate.call<KeySet>(
      "/.well-known/jwks.json",
      ({ keys }) => Array.isArray(keys) && keys.length > 0 && keys.every((k) => isPublicKey(k?.x)),
    );
    return published.keys.map((key) => key.x);
  }
}

function isPublicKey(text: unknown): boolean {
  return typeof text === "string" && text.length === 43 && isCanonicalBase64url(text);
}
