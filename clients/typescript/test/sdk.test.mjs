import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { after, test } from "node:test";
import { inspect } from "node:util";
import { CompactSign, decodeJwt, decodeProtectedHeader, importJWK } from "jose";
import { Gate, GateUnavailable, InvalidInput, InvalidReceipt, SpendDenied } from "spendgate";
import { denied, runProgram, SPEND, startGate } from "./support/gate.mjs";
import { middleman, serve } from "./support/servers.mjs";

const server = await startGate();
after(() => server.stop());
const stranger = generateKeyPairSync("ed25519");
const ROOMY = { per_tx_max: "1000000000000", daily_max: "1000000000000", allowed_domains: ["*"] };

async function meddledGate(t, meddle, options) {
  const agent = await server.agent(ROOMY);
  const url = await middleman(t, server.url, meddle);
  return { ...agent, gate: new Gate({ url, key: agent.key, ...options }) };
}

test("five purchases pass and the sixth is denied until tomorrow", async () => {
  const { gate, decisions } = await server.agent();
  const receipts = [];
  for (let n = 0; n < 5; n++) receipts.push(await gate.authorizeSpend(SPEND));
  const error = await denied(gate.authorizeSpend(SPEND), "daily_cap_exceeded");
  assert.ok(error.retryAt > Date.now() + 23 * 3600_000);
  assert.equal(receipts.map((one) => one.remaining).join(), "4.00,3.00,2.00,1.00,0.00");
  assert.equal(receipts[0].receiptId, (await decisions())[0].receipt_id);
  assert.equal((await gate.budget()).spent, "5.00");
});

test("an agent freezes itself, whatever the wording of its reason", async () => {
  const { gate } = await server.agent();
  assert.equal((await gate.freezeSelf(`\0x${"😀".repeat(2000)}`)).state, "frozen");
  const error = await denied(gate.authorizeSpend(SPEND), "credential_frozen");
  assert.match(error.message, /Waiting will not help/);
});

test("a settlement is recorded and gives nothing back", async () => {
  const { gate } = await server.agent();
  const receipt = await gate.authorizeSpend(SPEND);
  const recorded = await gate.reportSettlement(receipt, { success: false, errorReason: "late" });
  assert.deepEqual([recorded.success, recorded.error_reason], [false, "late"]);
  assert.equal((await gate.budget()).remaining, "4.00");
});

test("amounts are exact, and round up to a millionth", async () => {
  const { gate } = await server.agent(ROOMY);
  for (const [amount, counted] of [
    ["900719925474.099301", "900719925474.099301"],
    [".5", "0.50"],
    ["1.0000001", "1.000001"],
    [0.07, "0.07"],
    [0.1 + 0.2, "0.300001"],
    [1.5e-7, "0.000001"],
    [3n, "3.00"],
  ]) {
    const receipt = await gate.authorizeSpend({ ...SPEND, amount, currency: " usd" });
    assert.equal(receipt.amount, counted);
  }
});

test("minor units mean the same here as at the gate, in every currency", async () => {
  const { gate } = await server.agent({ allowed_domains: ["example.org"] });
  const amounts = {};
  for (const currency of [...Intl.supportedValuesOf("currency"), "CLF", "UYI", "UYW"]) {
    const spend = { url: SPEND.url, amountMinor: 1, currency };
    const error = await gate.authorizeSpend(spend).catch((thrown) => thrown);
    if (error instanceof SpendDenied) amounts[currency] = error.receipt.amount;
    else assert.ok(error instanceof InvalidInput, `${currency}: ${error}`);
  }
  assert.deepEqual([amounts.USD, amounts.JPY, amounts.IQD], ["0.01", "1", "0.001"]);
});

test("hosts are read as the gate reads them", async () => {
  const { gate } = await server.agent(ROOMY);
  for (const [target, domain] of [
    [{ domain: " API.Example.com.:8443 " }, "api.example.com"],
    [{ url: "https://bücher.example:443/é?q=1#top" }, "xn--bcher-kva.example"],
    [{ url: new URL("http://[::1]/") }, "[::1]"],
    [{ url: "http://localhost:443" }, "localhost"],
  ]) {
    const receipt = await gate.authorizeSpend({ ...target, amount: 1, currency: "USD" });
    assert.equal(receipt.domain, domain);
  }
});

test("bad input names its field and records nothing", async () => {
  const { gate, decisions } = await server.agent();
  for (const [changes, field] of [
    ...["-1", "1,50", "", "1e3", 0, -1, NaN, Infinity, true, 1e21].map((amount) => [
      { amount },
      "amount",
    ]),
    [{ amountMinor: 100 }, "amount"],
    [{ amount: undefined, amountMinor: 1.5 }, "amountMinor"],
    [{ currency: "USDC" }, "currency"],
    [{ url: "api.example.com" }, "url"],
    [{ url: "https://api.example.com\\@example.org/" }, "url"],
    [{ domain: "api.example.com" }, "url"],
    [{ x402: { version: 2, requirements: {} } }, "amount"],
    [{ idempotencyKey: "mine" }, "idempotencyKey"],
    [{ idempotency_key: "mine" }, "idempotency_key"],
  ]) {
    const error = await gate.authorizeSpend({ ...SPEND, ...changes }).catch((thrown) => thrown);
    assert.ok(error instanceof InvalidInput, inspect([changes, error]));
    assert.equal(error.faults[0][0], field);
  }
  assert.deepEqual(await decisions(), []);
});

test("bad settings are refused at once", () => {
  for (const [options, message] of [
    [{ url: "http://gate.example.com" }, /plain http/],
    [{ url: "http://127.0.0.1.example.com" }, /plain http/],
    [{ url: "localhost:8402" }, /must start with/],
    [{ url: `${server.url}/?` }, /query/],
    [{ key: " " }, /SPENDGATE_AGENT_KEY/],
    [{ key: "a\nb" }, /copy it again/],
    [{ publicKey: "" }, /Ed25519/],
    [{ public_key: server.signingKey.x }, /spelling/],
    [{ timeoutMs: Infinity }, /timeoutMs/],
    [{ retries: -1 }, /retries/],
  ]) {
    const make = () => new Gate({ url: server.url, key: "key", ...options });
    assert.throws(make, { name: "InvalidInput", message });
  }
  const allowed = new Gate({ url: "http://gate.example.com", key: "secret", allowHttp: true });
  assert.doesNotMatch(inspect(allowed, { depth: null, showHidden: true }), /secret/);
});

test("settings come from the environment, and a pin refuses any other key", async () => {
  const { key } = await server.agent();
  const program = `import { Gate } from "spendgate";
    console.log((await new Gate().authorizeSpend(${JSON.stringify(SPEND)})).amount);`;
  const env = { SPENDGATE_URL: `${server.url}/`, SPENDGATE_AGENT_KEY: `${key}\n` };
  const pinned = (x) => runProgram(program, { ...env, SPENDGATE_PUBLIC_KEY: x });
  assert.equal((await pinned(server.signingKey.x)).stdout, "1.00\n");
  const { x } = stranger.publicKey.export({ format: "jwk" });
  await assert.rejects(pinned(x), /InvalidReceipt: .* not trusted/);
});

test("an unknown key is refused", async () => {
  const gate = new Gate({ url: server.url, key: "unknown" });
  await assert.rejects(gate.authorizeSpend(SPEND), { name: "RequestRefused", status: 401 });
});

test("a lost reply and a 503 are retried, and count once", async (t) => {
  let attempts = 0;
  const { gate, decisions } = await meddledGate(t, async (forward, request, response) => {
    const reply = await forward();
    if (++attempts === 1) request.socket.destroy();
    else if (attempts === 2) response.writeHead(503).end();
    else return reply;
  });
  await gate.authorizeSpend(SPEND);
  assert.deepEqual([attempts, (await decisions()).length], [3, 1]);
});

test("an answer that drips is cut off", async (t) => {
  const url = await serve(t, (_, response) => {
    const drip = setInterval(() => response.write(" "), 10);
    response.on("close", () => clearInterval(drip));
  });
  const gate = new Gate({ url, key: "key", timeoutMs: 100, retries: 0 });
  await assert.rejects(gate.budget(), { name: "GateUnavailable", message: /within 100 ms/ });
});

test("a redirect is not followed, and what is not a gate is named", async (t) => {
  const { key, decisions } = await server.agent();
  for (const answer of [
    (request, response) => response.writeHead(307, { location: server.url + request.url }).end(),
    (_, response) => response.end("<html>"),
    (_, response) => response.end("null"),
    (_, response) => response.end('{"decision": "allow", "keys": [null]}'),
  ]) {
    const url = await serve(t, answer);
    for (const publicKey of [undefined, server.signingKey.x]) {
      const asking = new Gate({ url, key, publicKey }).authorizeSpend(SPEND);
      await assert.rejects(asking, { name: GateUnavailable.name, message: /not as a gate does/ });
    }
  }
  assert.deepEqual(await decisions(), []);
});

/** The true reply, with its receipt changed and signed again: by the gate's key, unless told. */
function resigned({ claims, header, key }) {
  return async (forward) => {
    const reply = await forward();
    const payload = Buffer.from(JSON.stringify({ ...decodeJwt(reply.receipt), ...claims }));
    const receipt = await new CompactSign(payload)
      .setProtectedHeader({ ...decodeProtectedHeader(reply.receipt), ...header })
      .sign(key ?? (await importJWK(server.signingKey, "EdDSA")));
    return { ...reply, receipt };
  };
}

const respelled = (change) => async (forward) => {
  const reply = await forward();
  return { ...reply, receipt: change(reply.receipt) };
};
const askedInstead = (changes) => (forward) => forward(changes);
const withSpareBit = (jws) => jws.slice(0, -1) + String.fromCharCode(jws.at(-1).charCodeAt(0) + 1);
const unsigned = (jws) =>
  `${Buffer.from('{"alg":"none"}').toString("base64url")}.${jws.split(".")[1]}.`;
const OTHER = /another request/;

test("a receipt that is signed again unchanged passes", async (t) => {
  const { gate } = await meddledGate(t, resigned({}));
  assert.equal((await gate.authorizeSpend(SPEND)).amount, "1.00");
});

for (const [name, meddle, message, spend = SPEND] of [
  ["a forged signature", resigned({ key: stranger.privateKey }), /verification failed/],
  ["an unknown key", resigned({ key: stranger.privateKey, header: { kid: "x" } }), /not trusted/],
  ["no signature", respelled(unsigned), /not allowed/],
  ["a spare bit set", respelled(withSpareBit), /canonical/],
  ["padding", respelled((jws) => `${jws}==`), /canonical/],
  ["another type", resigned({ header: { typ: "spendgate-entry+jwt" } }), /not a receipt/],
  ["a further header", resigned({ header: { cty: "x" } }), /not a receipt/],
  ["another kind", resigned({ claims: { kind: "policy_set" } }), /not a receipt/],
  ["a newer format", resigned({ claims: { v: 2 } }), /Upgrade/],
  ["a past expiry", resigned({ claims: { exp: Math.floor(Date.now() / 1000) } }), /expired/],
  ["no expiry", resigned({ claims: { exp: undefined } }), /no expiry/],
  ["no amount", resigned({ claims: { amount: null } }), /malformed/],
  ["another idempotency key", askedInstead({ idempotency_key: "old" }), OTHER],
  ["another path", askedInstead({ url: `${SPEND.url}?page=2` }), OTHER],
  ["another currency", askedInstead({ currency: "EUR" }), OTHER],
  [
    "an amount that a float would not tell apart",
    askedInstead({ amount: "900000000000.000001" }),
    OTHER,
    { ...SPEND, amount: "900000000000.000002" },
  ],
  ...["example.org", "api.example.com:8443"].map((domain) => [
    `the domain ${domain}`,
    askedInstead({ domain }),
    OTHER,
    { ...SPEND, url: undefined, domain: "api.example.com" },
  ]),
  [
    "other x402 terms",
    askedInstead({ x402: { version: 2, requirements: { amount: "1" } } }),
    OTHER,
    { url: SPEND.url, x402: { version: 2, requirements: { amount: "2" } } },
  ],
]) {
  test(`a receipt with ${name} is refused`, async (t) => {
    const { gate } = await meddledGate(t, meddle);
    await assert.rejects(gate.authorizeSpend(spend), { name: InvalidReceipt.name, message });
  });
}

test("a deny whose unsigned wrapping says allow is a deny", async (t) => {
  const { gate } = await meddledGate(t, async (forward) => ({
    ...(await forward()),
    decision: "allow",
    reasons: [],
  }));
  await denied(gate.authorizeSpend({ ...SPEND, currency: "EUR" }), "currency_mismatch");
});
