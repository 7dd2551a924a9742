import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Gate, SpendDenied } from "spendgate";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const COMMAND = process.env.SPENDGATE_COMMAND ?? join(PACKAGE, "../../.venv/bin/spendgate");
for (const name of Object.keys(process.env)) {
  if (name.startsWith("SPENDGATE_")) delete process.env[name];
}

const POLICY = {
  currency: "USD",
  per_tx_max: "1",
  daily_max: "5",
  allowed_domains: ["api.example.com", "127.0.0.1"],
};
export const SPEND = { url: "https://api.example.com/search", amount: "1", currency: "USD" };

/** `spendgate serve`, as users run it. */
export async function startGate() {
  const folder = mkdtempSync(join(tmpdir(), "spendgate-"));
  const server = spawn(COMMAND, ["serve", "--data-dir", folder, "--port", "0"], {
    stdio: "ignore",
  });
  await once(server, "spawn");
  const exited = once(server, "exit");
  process.once("exit", () => server.kill());
  const read = (name) => readFileSync(join(folder, name), "utf8").trim();
  for (let waits = 0; !existsSync(join(folder, "serving.json")); waits++) {
    assert.ok(server.exitCode === null && waits < 3000, "the gate did not start");
    await sleep(20);
  }
  const { url, operator_key } = JSON.parse(read("serving.json"));

  async function asOwner(method, path, body) {
    const headers = { authorization: `Bearer ${read("owner.key")}` };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const reply = await response.json();
    assert.ok(response.ok, reply.detail);
    return reply;
  }

  return {
    url,
    asOwner,
    folder,
    async rotateSigningKey() {
      const headers = { authorization: `Bearer ${operator_key}` };
      const path = "/v1/operator/signing_key/rotate";
      assert.ok((await fetch(url + path, { method: "POST", headers })).ok);
    },
    signingKey: JSON.parse(read("signing.key")),
    /** Capped at $1 a purchase and $5 a day. 127.0.0.1 is listed, and localhost is not. */
    async agent(policy = {}) {
      const name = randomUUID();
      const { key } = await asOwner("POST", "/v1/credentials", { name });
      await asOwner("PUT", `/v1/credentials/${name}/policy`, { ...POLICY, ...policy });
      return {
        name,
        key,
        gate: new Gate({ url, key }),
        decisions: async () =>
          (await asOwner("GET", `/v1/decisions?credential=${name}&order=oldest`)).items,
      };
    },
    async stop() {
      server.kill();
      await exited;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export async function denied(attempt, ...codes) {
  const error = await attempt.then(
    () => assert.fail("it was allowed"),
    (thrown) => thrown,
  );
  assert.ok(error instanceof SpendDenied, error);
  assert.deepEqual(error.codes, codes);
  return error;
}

/** Runs a program of its own, to its end. */
export function runProgram(source, env) {
  const options = { cwd: PACKAGE, env: { ...process.env, ...env }, timeout: 30_000 };
  return promisify(execFile)(process.execPath, ["--input-type=module", "-e", source], options);
}
