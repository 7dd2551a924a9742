export {
  AgentCancelled,
  GateUnavailable,
  InvalidInput,
  InvalidReceipt,
  RequestRefused,
  SpendDenied,
  SpendgateError,
} from "./errors.js";
export { Gate, type GateOptions, type SettlementReport } from "./gate.js";
export { LoopGuard, type LoopLimits } from "./loop-guard.js";
export type { Spend } from "./question.js";
export type { Receipt, ReceiptClaims } from "./receipt.js";
export { checkpoint, type Run, type RunOptions } from "./run.js";
export type {
  Budget,
  Problem,
  Reason,
  Settlement,
  SpendCheck,
  StopReply,
  Terms,
  X402Offer,
} from "./wire.js";
