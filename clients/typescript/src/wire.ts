/** The gate's JSON. `npm run generate` writes openapi.ts from openapi.yaml. */

import type { components } from "./openapi.js";

type Schemas = components["schemas"];

export type Approval = Schemas["Approval"];
export type Budget = Schemas["Budget"];
export type KeySet = Schemas["KeySet"];
export type Orders = Schemas["Orders"];
export type Problem = Schemas["Problem"];
export type Reason = Schemas["Reason"];
export type RunInput = Schemas["RunInput"];
export type RunReport = Schemas["RunReport"];
export type Settlement = Schemas["Settlement"];
export type SettlementInput = Schemas["SettlementInput"];
export type SpendCheck = Schemas["SpendCheck"];
export type SpendReply = Schemas["SpendReply"];
export type SpendRequest = Schemas["SpendRequest"];
export type StopInput = Schemas["StopInput"];
export type StopReply = Schemas["StopReply"];
export type Terms = Schemas["Terms"];
export type X402Offer = Schemas["X402Offer"];
