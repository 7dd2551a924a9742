import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { checkpoint, Gate, LoopGuard } from "spendgate";
import { runProgram, startGate } from "./support/gate.mjs";
import { serve } from "./support/servers.mjs";

const server = await startGate();
after(() => server.stop());

const cancelled = (code) => ({ name: "AgentCancelled", code });
const order = (run, verb) => server.asOwner("POST", `/v1/runs/${run.id}/${verb}`);

async function lastRun({ name }) {
  const [{ status, code }] = (await server.asOwner("GET", `/v1/runs?credential=${name}`)).items;
  return [status, code];
}

test("a run gives its work's result or error, and its ending is recorded", async () => {
  const agent = await server.agent();
  const run = await agent.gate.run("nightly", (run) => checkpoint().then(() => run));
  assert.deepEqual(await lastRun(agent), ["completed", null]);
  await assert.rejects(run.checkpoint(), cancelled("run_ended"));
  await assert.rejects(
    agent.gate.run("nightly", () => JSON.parse("{")),
    SyntaxError,
  );
  assert.deepEqual(await lastRun(agent), ["failed", null]);
  await assert.rejects(checkpoint(), /outside any run/);
});

test("a pause holds a checkpoint, for longer than the time limit, until a resume", async () => {
  const { key } = await server.agent();
  const gate = new Gate({ url: server.url, key, timeoutMs: 500, retries: 0 });
  const work = async (run) => {
    await order(run, "pause");
    const waiting = checkpoint();
    assert.equal(await Promise.race([waiting, sleep(600, "held")]), "held");
    await order(run, "resume");
    await waiting;
  };
  await gate.run("nightly", work, { outageWaitMs: 0 });
});

test("a stop sticks, though the work swallows it or throws something else", async () => {
  const agent = await server.agent();
  for (const finish of [() => "done", () => JSON.parse("{")]) {
    const seen = [];
    const work = async (run) => {
      await order(run, "stop");
      for (const _ of [1, 2]) await checkpoint().catch(({ code }) => seen.push(code));
      seen.push(run.signal.aborted);
      return finish();
    };
    await assert.rejects(agent.gate.run("nightly", work), cancelled("remote_cancel"));
    assert.deepEqual(seen, ["remote_cancel", "remote_cancel", true]);
    assert.deepEqual(await lastRun(agent), ["canceled", "remote_cancel"]);
  }
});

test("a freeze ends a run, and no other starts", async () => {
  const { gate } = await server.agent();
  const frozen = cancelled("credential_frozen");
  await assert.rejects(
    gate.run("nightly", () => gate.freezeSelf().then(checkpoint)),
    frozen,
  );
  await assert.rejects(gate.run("nightly", assert.fail), frozen);
});

test("a stop of the outer run reaches the inner one", async () => {
  const { gate } = await server.agent();
  const work = (outer) => gate.run("inner", () => order(outer, "stop").then(checkpoint));
  await assert.rejects(gate.run("outer", work), cancelled("remote_cancel"));
});

test("a checkpoint waits out a short outage, and stops the run at a long one", async (t) => {
  const agent = await server.agent();
  let faults = 0;
  const url = await serve(t, async ({ method, url, headers, body }, response) => {
    if (faults-- > 0) return response.writeHead(502).end();
    const options = { method, headers: { authorization: headers.authorization } };
    response.end(await (await fetch(server.url + url, { ...options, body: body || null })).text());
  });
  const gate = new Gate({ url, key: agent.key, retries: 0 });
  const work = () => {
    faults = 1;
    return checkpoint();
  };
  await gate.run("nightly", work);
  const impatient = gate.run("nightly", work, { outageWaitMs: 0 });
  await assert.rejects(impatient, cancelled("gate_unavailable"));
  assert.deepEqual(await lastRun(agent), ["canceled", "gate_unavailable"]);
});

test("the third identical call in a row trips a guard for good", () => {
  const guard = new LoopGuard();
  const long = "x".repeat(20_000);
  for (const end of [1, 1, 2, 3, 4]) guard.toolCall("search", { a: { b: { c: [long + end] } } });
  guard.toolCall("search", { q: "a", page: 1 });
  guard.toolCall("search", '{"page": 1, "q": "a"}');
  assert.throws(
    () => guard.toolCall("search", { page: 1, q: "a" }),
    cancelled("guard_max_repeats"),
  );
  assert.throws(() => guard.turn(), cancelled("guard_max_repeats"));
});

test("maxRepeats lets that many identical calls through", () => {
  for (const maxRepeats of [1, 3]) {
    const guard = new LoopGuard({ maxRepeats });
    for (let call = 0; call < maxRepeats; call++) guard.toolCall("search");
    assert.throws(() => guard.toolCall("search"), cancelled("guard_max_repeats"));
  }
});

test("the same error twice, a turn cap and a deadline each trip a guard", async () => {
  const guard = new LoopGuard();
  guard.toolFailed("search", new Error("down"));
  guard.toolSucceeded("search");
  guard.toolFailed("search", new Error("down"));
  guard.toolFailed("search", new Error("slow"));
  guard.toolFailed("read", new Error("down"));
  const again = () => guard.toolFailed("search", new Error("down"));
  assert.throws(again, cancelled("guard_repeated_error"));

  const capped = new LoopGuard();
  for (let turn = 0; turn < 50; turn++) capped.turn();
  assert.throws(() => capped.turn(), cancelled("guard_max_turns"));

  const timed = new LoopGuard({ maxRuntimeMs: 1 });
  await sleep(5);
  assert.throws(() => timed.check(), cancelled("guard_max_runtime"));
});

test("a bad limit, option or label is refused by name", async () => {
  for (const limits of [{ maxTurn: 5 }, { maxTurns: "5" }, { maxRepeats: 0 }, { maxTurns: NaN }]) {
    assert.throws(() => new LoopGuard(limits), new RegExp(`InvalidInput: ${Object.keys(limits)}`));
  }
  const { gate } = await server.agent();
  await assert.rejects(gate.run("", assert.fail), /InvalidInput: label/);
  await assert.rejects(gate.run("nightly"), /InvalidInput: work/);
  await assert.rejects(gate.run("nightly", assert.fail, { outageWaitMs: -1 }), /outageWaitMs/);
});

test("the manual's loop is stopped by its guard, and the gate hears why", async () => {
  const agent = await server.agent();
  const page = readFileSync(new URL("../../../docs/typescript.md", import.meta.url), "utf8");
  const example = page.split(/```(?:ts)?\n/).find((code) => code.includes("new LoopGuard"));
  const settings = { SPENDGATE_URL: server.url, SPENDGATE_AGENT_KEY: agent.key };
  const { stdout } = await runProgram(example, settings);
  assert.equal(stdout, "searching\nsearching\nstopped: guard_max_repeats\n");
  assert.deepEqual(await lastRun(agent), ["canceled", "guard_max_repeats"]);
});
