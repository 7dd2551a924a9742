/** Money as integers of one millionth of a currency's major unit ("micros"), never floats. */

import { InvalidInput } from "./errors.js";

const MICRO_DIGITS = 6;
const DECIMAL = /^(?=\.?\d)(\d*)(?:\.(\d*))?$/;

// ISO 4217's exceptions to two digits. Intl has other figures: those of everyday use.
const CURRENCIES_BY_MINOR_DIGITS = [
  [0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW"],
] as const;

/** An amount of major units as it was written, rounded up. */
export function majorToMicros(amount: unknown): bigint {
  const [digits = "", exponent = "0"] =
    typeof amount === "number" || typeof amount === "bigint"
      ? String(amount).split("e")
      : [typeof amount === "string" ? amount : ""];
  const match = DECIMAL.exec(digits);
  if (!match) {
    throw new InvalidInput(["amount", 'must be digits with an optional point, such as "1.50"']);
  }
  const [, whole = "", fraction = ""] = match;
  const units = BigInt(whole + fraction);
  const shift = BigInt(MICRO_DIGITS - fraction.length) + BigInt(exponent);
  return shift >= 0n ? units * 10n ** shift : (units + 10n ** -shift - 1n) / 10n ** -shift;
}

export function minorToMicros(minor: number, currency: string): bigint {
  if (!Number.isSafeInteger(minor) || minor <= 0) {
    throw new InvalidInput(["amountMinor", "must be a whole number above zero"]);
  }
  const listed = CURRENCIES_BY_MINOR_DIGITS.find(([, codes]) => codes.includes(currency));
  return BigInt(minor) * 10n ** BigInt(MICRO_DIGITS - (listed?.[0] ?? 2));
}

export function formatMicros(micros: bigint): string {
  const digits = String(micros).padStart(MICRO_DIGITS + 1, "0");
  return `${digits.slice(0, -MICRO_DIGITS)}.${digits.slice(-MICRO_DIGITS)}`;
}
