import { ExactEvmScheme } from "@x402/evm/exact/client";
import { ExactEvmSchemeV1 } from "@x402/evm/exact/v1/client";
import { x402Client } from "@x402/fetch";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { serve } from "./servers.mjs";

export const NETWORK = "eip155:84532";
export const TRANSACTION = `0x${"ab".repeat(32)}`;

const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64");

/** An entry of `accepts`, in test USDC on Base Sepolia. */
export function option(version, atomicAmount = "1000000", changes = {}) {
  return {
    scheme: "exact",
    network: version === 1 ? "base-sepolia" : NETWORK,
    [version === 1 ? "maxAmountRequired" : "amount"]: atomicAmount,
    asset: "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
    payTo: `0x${"1".repeat(40)}`,
    maxTimeoutSeconds: 300,
    extra: { name: "USDC", version: "2" },
    ...changes,
  };
}

/**
 * A seller that asks for whatever a test likes, and keeps the payments that reach it. `before` may
 * answer in its place, by returning something.
 */
export async function startSeller(t, version, options = {}) {
  const { accepts = [option(version)], challenge, before } = options;
  const { settlement = { success: true, transaction: TRANSACTION } } = options;
  const settled = {
    [version === 1 ? "x-payment-response" : "payment-response"]: encoded(settlement),
  };
  const payments = [];
  const url = await serve(t, (request, response) => {
    const payment = request.headers["payment-signature"] ?? request.headers["x-payment"];
    if (payment) {
      const { method, headers, body } = request;
      payments.push({ method, headers, body, ...JSON.parse(Buffer.from(payment, "base64")) });
    }
    if (before?.({ request, response, paid: Boolean(payment), settled })) return;
    if (payment) return response.writeHead(settlement.success ? 200 : 402, settled).end("goods");
    const terms = { x402Version: version, accepts, ...challenge };
    if (version === 1) return response.writeHead(402).end(JSON.stringify(terms));
    response.writeHead(402, { "payment-required": encoded(terms) }).end();
  });
  return { url, unlistedUrl: url.replace("127.0.0.1", "localhost"), payments };
}

export function startRedirect(t, status, location) {
  const before = ({ response }) => response.writeHead(status, { location }).end();
  return startSeller(t, 2, { before });
}

/** The official client on a new key, with a count of what the key has signed. */
export function newWallet(abilities = {}) {
  const account = privateKeyToAccount(generatePrivateKey());
  const wallet = { signed: 0 };
  wallet.signer = {
    address: account.address,
    signTypedData(message) {
      wallet.signed++;
      return account.signTypedData(message);
    },
    ...abilities,
  };
  wallet.config = {
    schemes: [
      { network: NETWORK, client: new ExactEvmScheme(wallet.signer) },
      { network: "base-sepolia", client: new ExactEvmSchemeV1(wallet.signer), x402Version: 1 },
    ],
  };
  wallet.client = x402Client.fromConfig(wallet.config);
  return wallet;
}
