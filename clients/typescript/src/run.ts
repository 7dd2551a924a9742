/** Cooperative runs: a block of code that an owner can pause and stop at its checkpoints. */

import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "./connection.js";
import { AgentCancelled, InvalidInput, RequestRefused, refuseUnknown } from "./errors.js";
import type { Orders, RunInput, RunReport } from "./wire.js";

const HEARTBEAT_MS = 15_000; // the gate calls a run silent after a minute
const PAUSED_LOOK_S = 5;
const OUTAGE_LOOK_MS = 250;

export interface RunOptions {
  /** How long a checkpoint waits for a gate that does not answer. Default: 10,000. */
  outageWaitMs?: number;
}

const current = new AsyncLocalStorage<Run>();

/** @internal */
export const currentRun = () => current.getStore();

const isOrders = ({ order }: Partial<Orders>) => ["run", "pause", "stop"].includes(order ?? "");

/** What `gate.run` gives to its work. */
export class Run {
  readonly #gate: Connection;
  readonly #label: string;
  readonly #outageWaitMs: number;
  readonly #outer = currentRun();
  readonly #stopping = new AbortController();
  #tripped: string | undefined;
  #ended = false;

  private constructor(
    readonly id: string,
    gate: Connection,
    label: string,
    outageWaitMs: number,
  ) {
    this.#gate = gate;
    this.#label = label;
    this.#outageWaitMs = outageWaitMs;
  }

  /** @internal */
  static async around<Result>(
    gate: Connection,
    label: string,
    work: (run: Run) => Result | Promise<Result>,
    { outageWaitMs = 10_000, ...unknown }: RunOptions,
  ): Promise<Result> {
    if (typeof work !== "function") throw new InvalidInput(["work", "must be a function"]);
    refuseUnknown(unknown);
    if (!(Number.isInteger(outageWaitMs) && outageWaitMs >= 0)) {
      throw new InvalidInput(["outageWaitMs", "must be a whole number, zero or more"]);
    }
    const wanted: RunInput = { label, remote_control: true };
    const { run_id } = await gate.call<Orders>("/v1/runs", isOrders, wanted).catch((error) => {
      const stopped = error instanceof RequestRefused && error.status === 409;
      throw stopped ? new AgentCancelled(error.code, error.message) : error;
    });
    return new Run(run_id, gate, label, outageWaitMs).#perform(work);
  }

  /** Aborts when a checkpoint or a guard stops the run. Give it to `fetch` and to frameworks. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Resolves once the gate says that the run may go on. Else it throws `AgentCancelled`. */
  async checkpoint(): Promise<void> {
    const outer = this.#outer;
    // A task may outlive the run that it was made in, and start one of its own.
    if (outer && (!outer.#ended || outer.signal.aborted)) {
      await outer.checkpoint().catch((stop) => this.#stopping.abort(stop));
    }
    for (let waitS = 0; (await this.#order(waitS)) === "pause"; ) waitS = PAUSED_LOOK_S;
  }

  /** @internal Stops for a reason that the gate has yet to hear. */
  trip(stop: AgentCancelled): void {
    if (this.signal.aborted || this.#ended) return;
    this.#tripped = stop.code;
    this.#stopping.abort(stop);
    this.#beat();
  }

  async #perform<Result>(work: (run: Run) => Result | Promise<Result>): Promise<Result> {
    const heart = setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    let ended: RunReport["ended"] = "completed";
    try {
      const result = await current.run(this, work, this);
      this.signal.throwIfAborted(); // a stop that the work has swallowed
      return result;
    } catch (thrown) {
      const error = this.signal.aborted ? this.signal.reason : thrown;
      ended = error instanceof AgentCancelled ? "canceled" : "failed";
      throw error;
    } finally {
      clearInterval(heart);
      this.#ended = true;
      await this.#report(ended).catch((error) => {
        process.emitWarning(`The end of ${this.id} was not recorded. ${error}`, "SpendgateWarning");
      });
    }
  }

  async #order(waitS: number): Promise<"run" | "pause"> {
    const path = `/v1/runs/${this.id}/orders?seen=pause&wait_s=${waitS}`;
    let giveUpMs: number | undefined;
    for (;;) {
      this.#throwIfStopped();
      let orders: Orders;
      try {
        orders = await this.#gate.call<Orders>(path, isOrders, undefined, waitS * 1000);
      } catch (error) {
        if (error instanceof RequestRefused && [401, 404].includes(error.status)) {
          this.#obey(error.status === 401 ? "key_revoked" : "run_unknown");
        }
        giveUpMs ??= performance.now() + this.#outageWaitMs;
        const words = `The run ${this.#label} could not be confirmed. ${(error as Error).message}`;
        if (performance.now() < giveUpMs) await sleep(OUTAGE_LOOK_MS);
        else this.trip(new AgentCancelled("gate_unavailable", words));
        continue;
      }
      this.#throwIfStopped(); // another task may have stopped it meanwhile
      return orders.order === "stop" ? this.#obey(orders.code ?? "run_ended") : orders.order;
    }
  }

  #throwIfStopped(): void {
    this.signal.throwIfAborted();
    if (this.#ended) throw new AgentCancelled("run_ended", `The run ${this.#label} has ended.`);
  }

  #obey(code: string): never {
    this.#stopping.abort(new AgentCancelled(code, `The run ${this.#label} was stopped.`));
    throw this.signal.reason;
  }

  #beat(): void {
    this.#report().catch(() => {}); // the next checkpoint meets the same fault
  }

  #report(ended?: RunReport["ended"]): Promise<Orders> {
    const news: RunReport = { ended, tripped: this.#tripped };
    return this.#gate.call<Orders>(`/v1/runs/${this.id}/report`, isOrders, news);
  }
}

/** A checkpoint of the run that this code is in. */
export async function checkpoint(): Promise<void> {
  const run = currentRun();
  // Passing quietly would leave a callback that has lost its context unstoppable.
  if (!run) {
    const mend = "call it inside gate.run(), or call run.checkpoint()";
    throw new InvalidInput(["checkpoint", `is outside any run; ${mend}`]);
  }
  await run.checkpoint();
}
