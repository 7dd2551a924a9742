import assert from "node:assert/strict";
import { once } from "node:events";
import { after, describe, test } from "node:test";
import { BatchSettlementEvmScheme } from "@x402/evm/batch-settlement/client";
import { UptoEvmScheme } from "@x402/evm/upto/client";
import { Gate, InvalidReceipt } from "spendgate";
import { guardedFetch, receiptFor } from "spendgate/x402";
import { denied, runProgram, startGate } from "./support/gate.mjs";
import {
  NETWORK,
  newWallet,
  option,
  startRedirect,
  startSeller,
  TRANSACTION,
} from "./support/market.mjs";
import { middleman } from "./support/servers.mjs";

const server = await startGate();
after(() => server.stop());

async function newBuyer(policy) {
  const [agent, wallet] = [await server.agent(policy), newWallet()];
  return { ...agent, wallet, pay: guardedFetch(wallet.client, { gate: agent.gate }) };
}

function assertSignatures(wallet, seller, count) {
  assert.deepEqual([wallet.signed, seller.payments.length], [count, count]);
}

for (const version of [1, 2]) {
  describe(`x402 version ${version}`, () => {
    test("a purchase is paid, and its receipt and settlement are kept", async (t) => {
      const { pay, gate, wallet, decisions } = await newBuyer();
      const seller = await startSeller(t, version);
      const response = await pay(`${seller.url}/search?q=1#top`, { method: "POST", body: "query" });
      assert.equal(await response.text(), "goods");
      assertSignatures(wallet, seller, 1);
      assert.equal(seller.payments[0].body, "query");
      await gate.flush();
      const [{ receipt_id, amount, path, settlement }] = await decisions();
      assert.deepEqual(
        [receipt_id, amount, path, settlement.success, settlement.transaction],
        [receiptFor(response).receiptId, "1.00", "/search", true, TRANSACTION],
      );
    });

    test("50 purchases at once under a $5 cap give 5 signatures", async (t) => {
      const { pay, wallet } = await newBuyer();
      const seller = await startSeller(t, version);
      const results = await Promise.allSettled(Array.from({ length: 50 }, () => pay(seller.url)));
      assertSignatures(wallet, seller, 5);
      const overCap = results.filter(({ reason }) => reason?.codes[0] === "daily_cap_exceeded");
      assert.equal(overCap.length, 45);
    });

    test("concurrent purchases are each judged by their own URL", async (t) => {
      const { pay, wallet } = await newBuyer({ daily_max: "100" });
      const seller = await startSeller(t, version);
      const both = () => [pay(seller.url), denied(pay(seller.unlistedUrl), "domain_not_allowed")];
      await Promise.all(Array.from({ length: 10 }, both).flat());
      assertSignatures(wallet, seller, 10);
      assert.ok(seller.payments.every(({ headers }) => headers.host.startsWith("127.0.0.1:")));
    });

    test("the seller's decimals are ignored", async (t) => {
      const { pay, wallet } = await newBuyer();
      const extra = { name: "USDC", version: "2", decimals: 12 };
      const accepts = [option(version, "1000000000", { extra })];
      const seller = await startSeller(t, version, { accepts });
      const error = await denied(pay(seller.url), "per_tx_cap_exceeded", "daily_cap_exceeded");
      assert.equal(error.receipt.amount, "1000.00");
      assertSignatures(wallet, seller, 0);
    });

    test("the seller's declared URL is ignored", async (t) => {
      const { pay, wallet } = await newBuyer();
      const url = "https://api.example.com/search";
      const accepts = [option(version, "1", { resource: url })];
      const seller = await startSeller(t, version, { accepts, challenge: { resource: { url } } });
      await denied(pay(seller.unlistedUrl), "domain_not_allowed");
      assertSignatures(wallet, seller, 0);
    });

    test("a redirect to an unlisted host is denied", async (t) => {
      const { pay, wallet } = await newBuyer();
      const seller = await startSeller(t, version);
      const listed = await startRedirect(t, 302, seller.unlistedUrl);
      await denied(pay(listed.url), "domain_not_allowed");
      assertSignatures(wallet, seller, 0);
    });

    test("a payment goes to the host that was judged, not the one that redirected", async (t) => {
      const { pay, wallet } = await newBuyer();
      const seller = await startSeller(t, version);
      const first = await startRedirect(t, 302, seller.url);
      const response = await pay(first.unlistedUrl);
      assert.deepEqual([response.url, response.redirected], [`${seller.url}/`, true]);
      assertSignatures(wallet, seller, 1);
      assert.deepEqual(first.payments, []);
    });

    test("a redirect after payment carries no signature and earns no second one", async (t) => {
      const { pay, gate, wallet, decisions } = await newBuyer();
      const next = await startSeller(t, version);
      const seller = await startSeller(t, version, {
        before: ({ paid, response, settled }) =>
          paid && response.writeHead(307, { ...settled, location: next.url }).end(),
      });
      const response = await pay(seller.url);
      assert.deepEqual([response.status, receiptFor(response).amount], [402, "1.00"]);
      assertSignatures(wallet, seller, 1);
      assert.deepEqual(next.payments, []);
      await gate.flush();
      assert.equal((await decisions())[0].settlement.transaction, TRANSACTION);
    });

    for (const [name, accepts, code] of [
      [
        "an unlisted token",
        [option(version, "10000", { asset: `0x${"2".repeat(40)}` })],
        "unknown_asset",
      ],
      [
        "a dear option beside a cheap one that the wallet lacks",
        [option(version, "10000", { network: "eip155:137" }), option(version, "5000000")],
        "per_tx_cap_exceeded",
      ],
      [
        "a price in the other version's field",
        [option(version, "", { [version === 1 ? "amount" : "maxAmountRequired"]: "10000" })],
        "invalid_terms",
      ],
      ["a negative price", [option(version, "-1")], "invalid_terms"],
      [
        "a validity of ten years",
        [option(version, "1", { maxTimeoutSeconds: 315_360_000 })],
        "validity_too_long",
      ],
    ]) {
      test(`${name} is denied`, async (t) => {
        const { pay, wallet } = await newBuyer();
        const seller = await startSeller(t, version, { accepts });
        await denied(pay(seller.url), code);
        assertSignatures(wallet, seller, 0);
      });
    }

    test("trying again after a lost reply signs twice and counts twice", async (t) => {
      const { pay, gate, wallet } = await newBuyer();
      const seller = await startSeller(t, version, {
        before: ({ paid, request }) => paid && wallet.signed === 1 && request.socket.destroy(),
      });
      await assert.rejects(pay(seller.url), TypeError);
      assert.equal((await pay(seller.url)).status, 200);
      assertSignatures(wallet, seller, 2);
      assert.equal((await gate.budget()).spent, "2.00");
    });

    test("a payment counts though the seller reports failure", async (t) => {
      const { pay, gate, wallet, decisions } = await newBuyer();
      const settlement = { success: false, transaction: "not a hash", errorReason: "pending\0" };
      const seller = await startSeller(t, version, { settlement });
      assert.equal(receiptFor(await pay(seller.url)).amount, "1.00");
      await gate.flush();
      assertSignatures(wallet, seller, 1);
      const { success, error_reason } = (await decisions())[0].settlement;
      assert.deepEqual([success, error_reason], [false, "pending"]);
      assert.equal((await gate.budget()).spent, "1.00");
    });

    test("a payment counts though the seller never answers it", async (t) => {
      const { pay, gate, wallet } = await newBuyer();
      const patience = new AbortController();
      const seller = await startSeller(t, version, {
        before: ({ paid }) => paid && setImmediate(() => patience.abort()),
      });
      await assert.rejects(pay(seller.url, { signal: patience.signal }), { name: "AbortError" });
      assertSignatures(wallet, seller, 1);
      assert.equal((await gate.budget()).spent, "1.00");
    });

    test("the x402 SDK's own $1 limit does not overrule the policy", async (t) => {
      const { pay, gate, wallet } = await newBuyer({ per_tx_max: "5" });
      const seller = await startSeller(t, version, { accepts: [option(version, "2000000")] });
      await pay(seller.url);
      await guardedFetch(wallet.config, { gate })(seller.url);
      assertSignatures(wallet, seller, 2);
      assert.equal((await gate.budget()).spent, "4.00");
    });

    test("nothing is signed after a freeze", async (t) => {
      const { pay, wallet, name } = await newBuyer();
      const seller = await startSeller(t, version);
      await pay(seller.url);
      await server.asOwner("POST", `/v1/credentials/${name}/freeze`);
      await denied(pay(seller.url), "credential_frozen");
      assertSignatures(wallet, seller, 1);
    });
  });
}

test("a token that the owner lists is paid", async (t) => {
  const { pay, wallet } = await newBuyer();
  const asset = `0x${"3".repeat(40)}`;
  const listing = { network: NETWORK, asset, currency: "USD", decimals: 18 };
  await server.asOwner("PUT", "/v1/assets", listing);
  const seller = await startSeller(t, 2, { accepts: [option(2, String(10n ** 16n), { asset })] });
  assert.equal(receiptFor(await pay(seller.url)).amount, "0.01");
  assertSignatures(wallet, seller, 1);
});

for (const [Scheme, scheme, amount, code] of [
  [BatchSettlementEvmScheme, "batch-settlement", "10000", "unsupported_scheme"],
  [UptoEvmScheme, "upto", "5000000", "per_tx_cap_exceeded"],
]) {
  test(`${scheme} that could take more than the cap is denied`, async (t) => {
    const { pay, wallet } = await newBuyer();
    wallet.client.register(NETWORK, new Scheme(wallet.signer));
    const extra = { name: "USDC", version: "2", minDeposit: "900000000" };
    const seller = await startSeller(t, 2, { accepts: [option(2, amount, { scheme, extra })] });
    await denied(pay(seller.url), code);
    assertSignatures(wallet, seller, 0);
  });
}

test("a receipt for other terms signs nothing", async (t) => {
  const [{ key }, wallet, seller] = [await server.agent(), newWallet(), await startSeller(t, 2)];
  const cheaper = { x402: { version: 2, requirements: option(2, "1") } };
  const url = await middleman(t, server.url, (forward) => forward(cheaper));
  const pay = guardedFetch(wallet.config, { gate: new Gate({ url, key }) });
  await assert.rejects(pay(seller.url), InvalidReceipt);
  assertSignatures(wallet, seller, 0);
});

test("a report neither holds up the purchase nor fails it", async (t) => {
  const [{ key }, seller] = [await server.agent(), await startSeller(t, 2)];
  const caller = new EventTarget();
  const served = once(caller, "served");
  const url = await middleman(t, server.url, async (forward, request) => {
    if (request.url !== "/v1/settlements") return forward();
    await served;
    request.socket.destroy();
  });
  const gate = new Gate({ url, key, retries: 0, timeoutMs: 60_000 });
  const warned = once(process, "warning");
  const response = await guardedFetch(newWallet().config, { gate })(seller.url);
  caller.dispatchEvent(new Event("served"));
  assert.equal(await response.text(), "goods");
  assert.match((await warned)[0].message, /was not recorded.*socket hang up/);
});

for (const [ending, exitCode] of [
  ["", 0],
  ["process.exit(3)", 3],
  ["throw new Error()", 1],
]) {
  test(`a report outlives a program that ends with ${ending || "its last line"}`, async (t) => {
    const [{ key, decisions }, seller] = [await server.agent(), await startSeller(t, 2)];
    const program = `import { guardedFetch } from "spendgate/x402";
      import { newWallet } from "./test/support/market.mjs";
      await guardedFetch(newWallet().config)(process.env.SELLER);
      ${ending}`;
    const env = { SPENDGATE_URL: server.url, SPENDGATE_AGENT_KEY: key, SELLER: seller.url };
    const { code = 0 } = await runProgram(program, env).catch((failure) => failure);
    assert.equal(code, exitCode);
    assert.equal((await decisions())[0].settlement?.transaction, TRANSACTION);
  });
}

test("nothing is signed once the gate has stopped", async (t) => {
  const stopping = await startGate();
  t.after(() => stopping.stop());
  const [{ gate }, wallet] = [await stopping.agent(), newWallet()];
  const pay = guardedFetch(wallet.config, { gate });
  const sellers = [await startSeller(t, 1), await startSeller(t, 2)];
  for (const { url } of sellers) await pay(url);
  await gate.flush();
  await stopping.stop();
  await Promise.all(
    sellers.map(({ url }) => assert.rejects(pay(url), { name: "GateUnavailable" })),
  );
  assert.deepEqual([wallet.signed, ...sellers.map(({ payments }) => payments.length)], [2, 1, 1]);
});
