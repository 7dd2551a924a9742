// The choice among offers. The Python guard's tests read the same table.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { SpendDenied } from "spendgate";
import { guardedFetch } from "spendgate/x402";
import { formatUnits, parseUnits } from "viem";
import { startGate } from "./support/gate.mjs";
import { NETWORK, newWallet, option, startSeller } from "./support/market.mjs";

const TABLE = JSON.parse(
  readFileSync(new URL("../../../tests/support/x402_offers.json", import.meta.url)),
);
const TOKENS = { ...TABLE.tokens, usdc: option(2).asset };
const isAdded = ({ asset }) => asset === TOKENS.added;
const POLICIES = {
  reversed: (_, offers) => offers.toReversed(),
  added: (_, offers) => offers.filter(isAdded),
};
const SELECTORS = {
  last: (_, offers) => offers.at(-1),
  added: (_, offers) => offers.find(isAdded),
};

const server = await startGate();
after(() => server.stop());
const added = { network: NETWORK, asset: TOKENS.added, currency: "USD", decimals: 6 };
await server.asOwner("PUT", "/v1/assets", added);
const { gate } = await server.agent({ per_tx_max: "10", daily_max: "1000" });

function terms(version, offer) {
  const [dollars, token] = offer.split(" ");
  return option(version, String(parseUnits(dollars, 6)), { asset: TOKENS[token] });
}

function clientFor(wallet, network, { controls, policy, selector }) {
  const inFull = (_, entry) =>
    entry.asset ? { ...entry, network, asset: TOKENS[entry.asset] } : entry;
  return x402Client.fromConfig({
    ...wallet.config,
    spendControls: controls && JSON.parse(JSON.stringify(controls), inFull),
    policies: policy && [POLICIES[policy]],
    paymentRequirementsSelector: SELECTORS[selector],
  });
}

async function outcome(t, version, row, makeFetch) {
  const accepts = row.offers.map((offer) => terms(version, offer));
  const [seller, wallet] = [await startSeller(t, version, { accepts }), newWallet()];
  let paid;
  const client = clientFor(wallet, accepts[0].network, row).onAfterPaymentCreation(
    async (context) => {
      paid = context.selectedRequirements;
    },
  );
  const error = await makeFetch(client)(seller.url).catch((thrown) => thrown);
  assert.deepEqual([wallet.signed, seller.payments.length], paid ? [1, 1] : [0, 0]);
  if (!paid) return error instanceof SpendDenied ? error.codes.join(" ") : null;
  const token = Object.keys(TOKENS).find((name) => TOKENS[name] === paid.asset);
  return `${formatUnits(paid.amount ?? paid.maxAmountRequired, 6)} ${token}`;
}

for (const version of [1, 2]) {
  for (const [name, row] of Object.entries(TABLE.cases)) {
    test(`v${version}: ${name}`, async (t) => {
      const plain = await outcome(t, version, row, (client) => wrapFetchWithPayment(fetch, client));
      const guarded = await outcome(t, version, row, (client) => guardedFetch(client, { gate }));
      assert.deepEqual([plain, guarded], [row.plain, row.guarded]);
    });
  }
}
