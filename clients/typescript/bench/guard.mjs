// Times guarded and unguarded purchases, turn about: node bench/guard.mjs SELLER_URL [PAIRS]
// It needs SPENDGATE_URL, SPENDGATE_AGENT_KEY, a policy with room for them all, and a build.

import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPaymentFromConfig } from "@x402/fetch";
import { Gate } from "spendgate";
import { guardedFetch, receiptFor } from "spendgate/x402";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

const [sellerUrl, pairsText = "300"] = process.argv.slice(2);
const pairs = Number(pairsText);
if (!sellerUrl || !Number.isInteger(pairs) || pairs < 1) {
  console.error("Usage: node guard.mjs SELLER_URL [PAIRS]");
  process.exit(2);
}
const warmUpPairs = Math.ceil(pairs / 3);

const signer = privateKeyToAccount(generatePrivateKey());
const wallet = {
  schemes: [{ network: "eip155:84532", client: new ExactEvmScheme(signer) }],
  spendControls: false,
};
const gate = new Gate();
const guarded = { pay: guardedFetch(wallet, { gate }), timesMs: [] };
const unguarded = { pay: wrapFetchWithPaymentFromConfig(fetch, wallet), timesMs: [] };

async function purchase(buyer) {
  const startMs = performance.now();
  const response = await buyer.pay(`${sellerUrl}/search`);
  await response.arrayBuffer();
  buyer.timesMs.push(performance.now() - startMs);
  const paid = response.ok && response.headers.has("payment-response");
  if (!paid || Boolean(receiptFor(response)) !== (buyer === guarded)) {
    throw new Error(`The purchase was not paid as it should be: HTTP ${response.status}.`);
  }
  // Or the report would slow the next purchase, which may be an unguarded one.
  await gate.flush();
}

function medianMs({ timesMs }) {
  const sorted = timesMs.slice(warmUpPairs).sort((a, b) => a - b);
  return Number(sorted[Math.floor(sorted.length / 2)].toFixed(3));
}

for (let pair = 0; pair < warmUpPairs + pairs; pair++) {
  for (const buyer of pair % 2 ? [guarded, unguarded] : [unguarded, guarded]) await purchase(buyer);
}
console.log(JSON.stringify({ guarded_ms: medianMs(guarded), unguarded_ms: medianMs(unguarded) }));
