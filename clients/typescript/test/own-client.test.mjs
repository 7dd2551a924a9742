// The guard beside a user's own hooks, limits and fetch.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { wrapFetchWithPayment, x402HTTPClient } from "@x402/fetch";
import { guardedFetch, receiptFor } from "spendgate/x402";
import { denied, startGate } from "./support/gate.mjs";
import { newWallet, option, startRedirect, startSeller } from "./support/market.mjs";
import { serve } from "./support/servers.mjs";

const server = await startGate();
after(() => server.stop());

async function scene(t, { policy, abilities, ...selling } = {}) {
  const [{ gate, decisions }, wallet] = [await server.agent(policy), newWallet(abilities)];
  const seller = await startSeller(t, 2, selling);
  const counts = async () => ({
    allowed: (await decisions()).filter(({ decision }) => decision === "allow").length,
    signed: wallet.signed,
    received: seller.payments.length,
  });
  const guard = (options) => guardedFetch(wallet.client, { gate, ...options });
  return { gate, client: wallet.client, seller, counts, guard };
}

const each = (count) => ({ allowed: count, signed: count, received: count });
const BROKEN_SIGNER = { signTypedData: () => Promise.reject(new Error("locked")) };

test("guarding twice counts once", async (t) => {
  const { seller, counts, guard } = await scene(t);
  const [first, second] = [guard(), guard()];
  for (const pay of [first, second, guard({ fetch: first })]) {
    assert.equal(receiptFor(await pay(seller.url)).amount, "1.00");
  }
  assert.deepEqual(await counts(), each(3));
});

test("a guarded client signs nothing for any other caller", async (t) => {
  const { client, seller, counts, guard } = await scene(t);
  const unguarded = wrapFetchWithPayment(fetch, client);
  guard();
  await assert.rejects(unguarded(seller.url), /pay through guardedFetch/);
  const challenge = { x402Version: 2, accepts: [option(2)], resource: { url: seller.url } };
  await assert.rejects(client.createPaymentPayload(challenge), { name: "InvalidInput" });
  assert.deepEqual(await counts(), each(0));
});

test("a fetch that hides who answered signs nothing", async (t) => {
  const { seller, counts, guard } = await scene(t);
  const listed = await startRedirect(t, 302, seller.unlistedUrl);
  const following = (request) => fetch(request, { redirect: "follow" });
  const rebuilding = async (request) => new Response(null, await following(request));
  for (const send of [following, rebuilding]) {
    const refusal = { name: "InvalidInput", message: /^fetch:/ };
    await assert.rejects(guard({ fetch: send })(listed.url), refusal);
  }
  assert.deepEqual(await counts(), each(0));
});

test("an HTTP client keeps its hooks", async (t) => {
  const { gate, client, seller, counts } = await scene(t);
  const seen = [];
  const http = new x402HTTPClient(client).onPaymentRequired(async ({ requestUrl }) => {
    seen.push(requestUrl);
  });
  const pay = guardedFetch(http, { gate });
  await pay(seller.url);
  await denied(pay(seller.unlistedUrl), "domain_not_allowed");
  assert.deepEqual(seen, [`${seller.url}/`, `${seller.unlistedUrl}/`]);
  assert.deepEqual(await counts(), each(1));
});

test("a limit that the user set stays", async (t) => {
  const { client, seller, counts, guard } = await scene(t);
  client.setSpendControls({ maxAmountPerPayment: "$0.50" });
  await assert.rejects(guard()(seller.url), /maxAmountPerPayment \(\$0.50/);
  assert.deepEqual(await counts(), each(0));
});

test("a later hook cannot change the terms that were allowed", async (t) => {
  const { client, seller, counts, guard } = await scene(t);
  const pay = guard();
  client.onBeforePaymentCreation(async ({ selectedRequirements }) => {
    selectedRequirements.amount = "900000000";
  });
  await assert.rejects(pay(seller.url), /read only property 'amount'/);
  assert.deepEqual(await counts(), { allowed: 1, signed: 0, received: 0 });
});

test("a response hook that signs again asks again", async (t) => {
  const { client, seller, counts, guard } = await scene(t, {
    policy: { daily_max: "3" },
    settlement: { success: false },
  });
  client.onPaymentResponse(async () => ({ recovered: true }));
  const pay = guard();
  await pay(seller.url);
  assert.deepEqual(await counts(), each(2));
  await denied(pay(seller.url), "daily_cap_exceeded");
  assert.deepEqual(await counts(), each(3));
});

test("a failure hook's payment is sent only if the gate judged it", async (t) => {
  const { gate, client, seller, counts, guard } = await scene(t, { abilities: BROKEN_SIGNER });
  const spare = newWallet().client;
  client.onPaymentCreationFailure(async ({ paymentRequired }) => ({
    recovered: true,
    payload: await spare.createPaymentPayload({ ...paymentRequired, accepts: [option(2, "5")] }),
  }));
  const pay = guard();
  await assert.rejects(pay(seller.url), { name: "InvalidInput", message: /did not judge/ });
  assert.equal((await counts()).received, 0);
  guardedFetch(spare, { gate });
  assert.equal(receiptFor(await pay(seller.url)).amount, "0.000005");
  assert.equal((await counts()).received, 1);
});

test("an unlimited token approval is not signed", async (t) => {
  let approvals = 0;
  const { client, seller, guard } = await scene(t, {
    accepts: [option(2, "10000", { extra: { assetTransferMethod: "permit2" } })],
    challenge: { extensions: { erc20ApprovalGasSponsoring: { info: {} } } },
    abilities: {
      readContract: async () => 0n,
      getTransactionCount: async () => 0,
      estimateFeesPerGas: async () => ({ maxFeePerGas: 1n, maxPriorityFeePerGas: 1n }),
      signTransaction: async () => `0x0${++approvals}`,
    },
  });
  await wrapFetchWithPayment(fetch, client)(seller.url);
  assert.equal(approvals, 1, "the unguarded client should sign one");
  await guard()(seller.url);
  assert.deepEqual([approvals, seller.payments.length], [1, 2]);
});

test("redirects change a request as fetch's own do", async (t) => {
  const pay = (await scene(t)).guard();
  const echo = await serve(t, ({ method, body, headers }, response) => {
    const { authorization, cookie, "content-type": type, "x-own": own } = headers;
    response.end(JSON.stringify({ method, body, authorization, cookie, type, own }));
  });
  const headers = { authorization: "secret", cookie: "a=b", "x-own": "kept" };
  for (const status of [301, 302, 303, 307, 308]) {
    const { url } = await startRedirect(t, status, echo);
    for (const method of ["POST", "PUT"]) {
      const init = { method, headers, body: "query" };
      const response = await pay(new Request(url, init));
      assert.deepEqual(await response.json(), await (await fetch(url, init)).json());
      assert.equal(receiptFor(response), undefined);
    }
  }
});

test("the redirect option is honoured, and a loop ends", async (t) => {
  const pay = (await scene(t)).guard();
  const { url } = await startRedirect(t, 302, "/again");
  assert.equal((await pay(url, { redirect: "manual" })).status, 302);
  await assert.rejects(pay(url, { redirect: "error" }), /redirect is "error"/);
  await assert.rejects(pay(url), /more than 20 redirects/);
  await assert.rejects(pay((await startRedirect(t, 302, "data:,x")).url), /http or https/);
});

test("a caller's signal still aborts after garbage collection", { timeout: 10_000 }, async (t) => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const patience = new AbortController();
  const giveUp = async () => {
    for (let round = 0; round < 3; round++) await sleep(5).then(() => collectGarbage());
    patience.abort();
  };
  const { seller, guard } = await scene(t, { before: ({ paid }) => paid && giveUp() });
  await assert.rejects(guard()(seller.url, { signal: patience.signal }), { name: "AbortError" });
});
