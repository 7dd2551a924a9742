/** The agent's client. */

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { Connection, type ConnectionOptions } from "./connection.js";
import { GateUnavailable, InvalidInput, SpendDenied } from "./errors.js";
import { Journal } from "./journal.js";
import { TrustedKeys } from "./keys.js";
import { Question, type Spend } from "./question.js";
import { acceptAllow, type Receipt } from "./receipt.js";
import { Run, type RunOptions } from "./run.js";
import type {
  Approval,
  Budget,
  Settlement,
  SettlementInput,
  SpendCheck,
  SpendReply,
  StopInput,
  StopReply,
} from "./wire.js";

const MAX_MEMO_CHARACTERS = 1000;
const FIRST_LOOK_MS = 100;
const SLOWEST_LOOK_MS = 2000;
const SETTLEMENTS = "/v1/settlements";

export interface GateOptions extends ConnectionOptions {
  /**
   * Pins the key that receipts must carry. Default: SPENDGATE_PUBLIC_KEY. Without either, the
   * gate's published keys are trusted.
   */
  publicKey?: string;
  /** A file to which every verified receipt is added. Default: SPENDGATE_JOURNAL. */
  journal?: string;
  /** How long a purchase that needs approval waits for an owner's answer. Default: 0. */
  approvalWaitMs?: number;
}

/** What the seller said of a payment. */
export interface SettlementReport {
  success: boolean;
  transaction?: string | null;
  errorReason?: string | null;
}

/** Asks the gate before paying. Concurrent calls may share one. */
export class Gate {
  readonly #gate: Connection;
  readonly #keys: TrustedKeys;
  readonly #journal: Journal | undefined;
  readonly #approvalWaitMs: number;
  readonly #reporting = new Set<Promise<unknown>>();

  constructor({ publicKey, journal, approvalWaitMs = 0, ...connection }: GateOptions = {}) {
    if (!(Number.isInteger(approvalWaitMs) && approvalWaitMs >= 0)) {
      throw new InvalidInput(["approvalWaitMs", "must be a whole number, zero or more"]);
    }
    this.#approvalWaitMs = approvalWaitMs;
    this.#gate = new Connection(connection);
    const pinned = publicKey ?? (process.env.SPENDGATE_PUBLIC_KEY || undefined);
    this.#keys = new TrustedKeys(this.#gate, pinned);
    const journalPath = journal || process.env.SPENDGATE_JOURNAL;
    this.#journal = journalPath ? new Journal(journalPath) : undefined;
  }

  /** Resolves to a verified allow for one payment. Otherwise it throws a `SpendgateError`. */
  async authorizeSpend(spend: Spend, { signal }: { signal?: AbortSignal } = {}): Promise<Receipt> {
    const giveUpMs = performance.now() + this.#approvalWaitMs;
    for (;;) {
      try {
        return await this.#ask(new Question(spend));
      } catch (error) {
        const waits = error instanceof SpendDenied && error.awaitsApproval;
        if (!(waits && (await this.#answered(error.receipt, giveUpMs, signal)))) throw error;
      }
    }
  }

  /** A dry run of `authorizeSpend`. It counts nothing, and is not permission to pay. */
  async checkSpend(spend: Spend): Promise<SpendCheck> {
    const { body } = new Question(spend);
    return this.#gate.call<SpendCheck>("/v1/check_spend", (got) => got.dry_run === true, body);
  }

  /** It reads the request, and does not ask to spend, so that waiting writes no entries. */
  async #answered(deny: Receipt, giveUpMs: number, signal?: AbortSignal): Promise<boolean> {
    const path = `/v1/approvals/${deny.approvalId}`;
    for (let pauseMs = FIRST_LOOK_MS; performance.now() < giveUpMs; pauseMs *= 1.5) {
      const leftMs = Math.max(0, giveUpMs - performance.now());
      await sleep(Math.min(pauseMs, SLOWEST_LOOK_MS, leftMs), undefined, { signal });
      try {
        const { state } = await this.#gate.call<Approval>(path, (got) => Boolean(got.state));
        if (state !== "pending") return true;
      } catch (error) {
        if (!(error instanceof GateUnavailable)) throw error; // the request outlives a restart
      }
    }
    return false;
  }

  async #ask(question: Question): Promise<Receipt> {
    await this.#keys.load(); // first, so that a failure here costs no budget
    const reply = await this.#gate.call<SpendReply>(
      "/v1/authorize_spend",
      ({ receipt }) => typeof receipt === "string",
      question.body,
    );
    return acceptAllow(reply, this.#keys, question, this.#journal);
  }

  /** Records what the seller said of the payment. It never gives budget back. */
  async reportSettlement(receipt: Receipt, report: SettlementReport): Promise<Settlement> {
    return this.#gate.call<Settlement>(
      SETTLEMENTS,
      ({ receipt_id }) => receipt_id === receipt.receiptId,
      settlementBody(receipt, report),
    );
  }

  /** @internal Reports once the caller has gone on. A failure is only a warning. */
  reportInBackground(receipt: Receipt, report: SettlementReport): void {
    const callOff = this.#gate.postAtExit(SETTLEMENTS, settlementBody(receipt, report));
    const reporting = nextTurn()
      .then(() => this.reportSettlement(receipt, report))
      .catch((error: unknown) => {
        const warning = `The settlement of ${receipt.receiptId} was not recorded. ${error}`;
        process.emitWarning(warning, "SpendgateWarning");
      })
      .finally(() => {
        callOff();
        this.#reporting.delete(reporting);
      });
    this.#reporting.add(reporting);
  }

  /** This agent's policy, state and what it has left. It is not permission to pay. */
  async budget(): Promise<Budget> {
    return this.#gate.call<Budget>("/v1/budget", (got) => typeof got.credential_id === "string");
  }

  /** Stops this agent's credential until an owner unfreezes it. */
  async freezeSelf(reason?: string): Promise<StopReply> {
    const { credential_id } = await this.budget();
    return this.#gate.call<StopReply>(
      `/v1/credentials/${encodeURIComponent(credential_id)}/freeze`,
      ({ state }) => typeof state === "string",
      { reason: fittedMemo(reason) } satisfies StopInput,
    );
  }

  /** Does `work` as a run, which an owner can pause and stop at its checkpoints. */
  async run<Result>(
    label: string,
    work: (run: Run) => Result | Promise<Result>,
    options: RunOptions = {},
  ): Promise<Result> {
    return Run.around(this.#gate, label, work, options);
  }

  /** Waits for the settlement reports that a guarded fetch has started. */
  async flush(): Promise<void> {
    await Promise.all(this.#reporting);
  }

  /** Flushes, and closes the connections. Idle ones do not keep a program running. */
  async close(): Promise<void> {
    await this.flush();
    this.#gate.close();
  }
}

function settlementBody(receipt: Receipt, report: SettlementReport): SettlementInput {
  return {
    receipt_id: receipt.receiptId,
    success: report.success,
    transaction: report.transaction || null,
    error_reason: fittedMemo(report.errorReason),
  };
}

/** Any text as a valid memo, for calls that must not fail over their wording. */
function fittedMemo(text: string | null | undefined): string | null {
  if (text == null) return null;
  // UTF-8 has no spelling for half of a surrogate pair, which the cut may leave.
  return Buffer.from(String(text).replaceAll("\0", "").slice(0, MAX_MEMO_CHARACTERS)).toString();
}
