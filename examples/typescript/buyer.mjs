// An agent stuck in a loop: it buys the same search until the gate says no.
//
//     node buyer.mjs SELLER_URL
//
// It needs SPENDGATE_AGENT_KEY. Its wallet is new and empty, which suits examples/seller.py.

import { ExactEvmScheme } from "@x402/evm/exact/client";
import { SpendDenied, SpendgateError } from "spendgate";
import { guardedFetch, receiptFor } from "spendgate/x402";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

const [sellerUrl] = process.argv.slice(2);
if (!sellerUrl) {
  console.error("Usage: node buyer.mjs SELLER_URL");
  process.exit(2);
}

try {
  const signer = privateKeyToAccount(generatePrivateKey());
  const pay = guardedFetch({
    schemes: [{ network: "eip155:84532", client: new ExactEvmScheme(signer) }],
  });
  for (;;) {
    const response = await pay(new URL("/search", sellerUrl));
    await response.text();
    const receipt = receiptFor(response);
    if (!response.ok || !receipt) throw new Error(`No sale: HTTP ${response.status}.`);
    console.log(`Paid ${receipt.amount} ${receipt.currency}; ${receipt.remaining} left.`);
  }
} catch (error) {
  if (!(error instanceof SpendgateError)) throw error;
  console.log(`Not paid. ${error.message}`);
  process.exitCode = error instanceof SpendDenied ? 0 : 1;
}
