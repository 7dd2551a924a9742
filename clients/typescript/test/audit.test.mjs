import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { CompactSign, decodeJwt, decodeProtectedHeader, importJWK } from "jose";
import { Gate } from "spendgate";
import { denied, SPEND, startGate } from "./support/gate.mjs";
import { middleman } from "./support/servers.mjs";

const server = await startGate();
after(() => server.stop());

test("allows and denies are journalled", async () => {
  const { key } = await server.agent();
  const journal = join(server.folder, "journal.txt");
  const gate = new Gate({ url: server.url, key, journal });
  const allow = await gate.authorizeSpend(SPEND);
  const deny = await denied(gate.authorizeSpend({ ...SPEND, amount: 2 }), "per_tx_cap_exceeded");
  assert.equal(readFileSync(journal, "utf8"), `${allow.jws}\n${deny.receipt.jws}\n`);
  assert.throws(() => new Gate({ key, journal: server.folder }), /journal: cannot be written/);
});

test("running clients follow rotations, and refuse a retired key's later word", async (t) => {
  const { key, gate } = await server.agent({ daily_max: "100" });
  let forge = async (receipt) => receipt;
  const relay = await middleman(t, server.url, async (forward) => {
    const reply = await forward();
    return { ...reply, receipt: await forge(reply.receipt) };
  });
  const pinned = new Gate({ url: relay, key, publicKey: server.signingKey.x });
  const oldHeader = decodeProtectedHeader((await pinned.authorizeSpend(SPEND)).jws);
  await gate.authorizeSpend(SPEND);
  await server.rotateSigningKey();
  await server.rotateSigningKey();
  for (const client of [gate, pinned]) {
    const { jws } = await client.authorizeSpend(SPEND);
    assert.notEqual(decodeProtectedHeader(jws).kid, oldHeader.kid);
  }

  forge = async (receipt) => {
    const claims = decodeJwt(receipt);
    return new CompactSign(Buffer.from(JSON.stringify({ ...claims, exp: claims.exp + 600 })))
      .setProtectedHeader(oldHeader)
      .sign(await importJWK(server.signingKey, "EdDSA"));
  };
  await assert.rejects(pinned.authorizeSpend(SPEND), /retired/);
});
