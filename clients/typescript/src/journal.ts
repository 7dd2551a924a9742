/** A file of the receipts that an agent was given, which `spendgate audit verify` can look for. */

import { appendFileSync } from "node:fs";
import { resolve } from "node:path";
import { InvalidInput, SpendgateError } from "./errors.js";

/** One JWS a line. Processes may share the file, and it may be rotated. */
export class Journal {
  readonly #path: string;

  constructor(path: string) {
    this.#path = resolve(path);
    try {
      this.#append("");
    } catch (error) {
      throw new InvalidInput(["journal", `cannot be written: ${error}`]);
    }
  }

  keep(receipt: string): void {
    try {
      this.#append(`${receipt}\n`);
    } catch (cause) {
      throw new SpendgateError(`The receipt could not be kept, so do not pay: ${cause}`, { cause });
    }
  }

  #append(line: string): void {
    appendFileSync(this.#path, line, { mode: 0o600 });
  }
}
