import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Gate } from "spendgate";
import { denied, SPEND, startGate } from "./support/gate.mjs";

const server = await startGate();
after(() => server.stop());

test("a purchase waits for an owner's answer", async () => {
  const { key, gate, decisions } = await server.agent({ approval_above: "0.50" });
  const patient = new Gate({ url: server.url, key, approvalWaitMs: 20_000 });
  for (const answer of ["approve", "reject"]) {
    const { receipt, awaitsApproval } = await denied(
      gate.authorizeSpend(SPEND),
      "approval_required",
    );
    assert.ok(awaitsApproval);
    const before = (await decisions()).length;
    const waiting = patient.authorizeSpend(SPEND);
    waiting.catch(() => {});
    while ((await decisions()).length === before);
    await server.asOwner("POST", `/v1/approvals/${receipt.approvalId}/${answer}`);
    if (answer === "reject") await denied(waiting, "approval_rejected");
    else assert.equal((await waiting).approvalId, receipt.approvalId);
  }
});

test("a wait ends at its limit or at a signal", async () => {
  const { key } = await server.agent({ approval_above: "0.50" });
  const brief = new Gate({ url: server.url, key, approvalWaitMs: 200 });
  await denied(brief.authorizeSpend(SPEND), "approval_required");
  const patient = new Gate({ url: server.url, key, approvalWaitMs: 600_000 });
  const signal = AbortSignal.timeout(200);
  await assert.rejects(patient.authorizeSpend(SPEND, { signal }), { name: "AbortError" });
});

test("a dry run counts nothing", async () => {
  const { gate, decisions } = await server.agent();
  assert.deepEqual((await gate.checkSpend(SPEND)).obstacles, []);
  const { obstacles } = await gate.checkSpend({ ...SPEND, amount: "2" });
  assert.equal(obstacles[0].code, "per_tx_cap_exceeded");
  assert.deepEqual(await decisions(), []);
});
