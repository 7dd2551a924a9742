/** The agent's client. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { Connection, type ConnectionOptions } from "./connection.js";
import { Journal } from "./journal.js";
import { TrustedKeys } from "./keys.js";
import { Question, type Spend } from "./question.js";
import { acceptAllow, type Receipt } from "./receipt.js";
import type {
  Budget,
  Settlement,
  SettlementInput,
  SpendReply,
  StopInput,
  StopReply,
} from "./wire.js";

const MAX_MEMO_CHARACTERS = 1000;
const SETTLEMENTS = "/v1/settlements";

export interface GateOptions extends ConnectionOptions {
  /**
   * Pins the key that receipts must carry. Default: SPENDGATE_PUBLIC_KEY. Without either, the
   * gate's published keys are trusted.
   */
  publicKey?: string;
  /** A file to which every verified receipt is added. Default: SPENDGATE_JOURNAL. */
  journal?: string;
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
  readonly #reporting = new Set<Promise<unknown>>();

  constructor({ publicKey, journal, ...connection }: GateOptions = {}) {
    this.#gate = new Connection(connection);
    const pinned = publicKey ?? (process.env.SPENDGATE_PUBLIC_KEY || undefined);
    this.#keys = new TrustedKeys(this.#gate, pinned);
    const journalPath = journal || process.env.SPENDGATE_JOURNAL;
    this.#journal = journalPath ? new Journal(journalPath) : undefined;
  }

  /** Resolves to a verified allow for one payment. Otherwise it throws a `SpendgateError`. */
  async authorizeSpend(spend: Spend): Promise<Receipt> {
    const question = new Question(spend);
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

  /** This agent's policy, state and what it has left. It is no leave to pay. */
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
