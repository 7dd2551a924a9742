/** Noticing that an agent is going in circles. */

import { inspect } from "node:util";
import { AgentCancelled, InvalidInput, refuseUnknown } from "./errors.js";
import { currentRun } from "./run.js";

/** null lifts a limit. */
export interface LoopLimits {
  /** This many identical tool calls in a row may be made. One more trips it. Default: 2. */
  maxRepeats?: number | null;
  /** This many of one error from one tool, with no success between. Default: 2. */
  maxSameErrors?: number | null;
  /** Default: 50. */
  maxTurns?: number | null;
  /** From when the guard is made. Default: null. */
  maxRuntimeMs?: number | null;
}

const IN_FULL = { sorted: true, depth: null, maxArrayLength: null, maxStringLength: null };

/**
 * Throws `AgentCancelled` at a limit, and at every call after that. It needs no gate. Inside a
 * run, a trip stops the run and is reported. Make one for each task.
 */
export class LoopGuard {
  readonly #limits: Record<keyof LoopLimits, number>;
  readonly #startedMs = performance.now();
  readonly #errorsByTool = new Map<string, string[]>();
  #turns = 0;
  #repeats = 0;
  #lastCall: string | undefined;
  #stop: AgentCancelled | undefined;
  #lastRun = currentRun();

  constructor(limits: LoopLimits = {}) {
    const { maxRepeats = 2, maxSameErrors = 2, maxTurns = 50, maxRuntimeMs, ...unknown } = limits;
    refuseUnknown(unknown);
    this.#limits = {
      maxRepeats: count("maxRepeats", maxRepeats),
      maxSameErrors: count("maxSameErrors", maxSameErrors),
      maxTurns: count("maxTurns", maxTurns),
      maxRuntimeMs: count("maxRuntimeMs", maxRuntimeMs ?? null),
    };
  }

  /** Call it before each model call. */
  turn(): void {
    if (++this.#turns > this.#limits.maxTurns) {
      this.#trip("guard_max_turns", `The agent has had its ${this.#limits.maxTurns} turns.`);
    }
    this.check();
  }

  /** Call it before each tool. `input` may be JSON text; the order of keys is ignored. */
  toolCall(name: string, input?: unknown): void {
    const call = inspect([name, parsedIfJson(input)], IN_FULL);
    this.#repeats = call === this.#lastCall ? this.#repeats + 1 : 1;
    this.#lastCall = call;
    if (this.#repeats > this.#limits.maxRepeats) {
      const words = `The agent asked for the same ${inspect(name)} call ${this.#repeats} times running.`;
      this.#trip("guard_max_repeats", words);
    }
    this.check();
  }

  /** Two errors are the same if their tool, name and message are. */
  toolFailed(name: string, error: unknown): void {
    const text = error instanceof Error ? String(error) : inspect(error, IN_FULL);
    const errors = [...(this.#errorsByTool.get(name) ?? []), text];
    this.#errorsByTool.set(name, errors);
    const times = errors.filter((each) => each === text).length;
    if (times >= this.#limits.maxSameErrors) {
      const words = `The tool ${inspect(name)} has met its limit of identical errors.`;
      this.#trip("guard_repeated_error", words);
    }
    this.check();
  }

  /** Forgets this tool's errors, so that rare faults in a long task do not add up. */
  toolSucceeded(name: string): void {
    this.#errorsByTool.delete(name);
  }

  /** Throws if the guard has tripped or its time is up. It counts nothing. */
  check(): void {
    if (performance.now() - this.#startedMs >= this.#limits.maxRuntimeMs) {
      this.#trip("guard_max_runtime", `The agent has had its ${this.#limits.maxRuntimeMs} ms.`);
    }
    // Remembered, since a framework may call back from outside the run's context.
    this.#lastRun = currentRun() ?? this.#lastRun;
    if (!this.#stop) return;
    this.#lastRun?.trip(this.#stop);
    throw this.#stop;
  }

  #trip(code: string, words: string): void {
    this.#stop ??= new AgentCancelled(code, words);
  }
}

function count(field: string, limit: number | null): number {
  if (limit === null) return Infinity;
  if (Number.isInteger(limit) && limit >= 1) return limit;
  throw new InvalidInput([field, "must be a whole number, 1 or more, or null"]);
}

function parsedIfJson(input: unknown): unknown {
  try {
    return typeof input === "string" ? JSON.parse(input) : input;
  } catch {
    return input;
  }
}
