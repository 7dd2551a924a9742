/** Talking to a gate. node:http costs far less a call than fetch, and follows no redirect. */

import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { sendAtExit } from "./at-exit.js";
import { GateUnavailable, InvalidInput, RequestRefused, refuseUnknown } from "./errors.js";
import type { Problem } from "./wire.js";

const DEFAULT_URL = "http://127.0.0.1:8402";
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
// Servers commonly close at five seconds, and a request sent just then is lost.
const KEEP_IDLE_MS = 4000;

export interface ConnectionOptions {
  /** The gate's address. Default: SPENDGATE_URL, or else http://127.0.0.1:8402. */
  url?: string;
  /** Default: SPENDGATE_AGENT_KEY. */
  key?: string;
  /** Limits each attempt as a whole. Default: 5,000. */
  timeoutMs?: number;
  /** Further attempts after a transport fault or a 5xx. Default: 2. */
  retries?: number;
  /** Permits plain http beyond loopback. Default: whether SPENDGATE_ALLOW_HTTP is 1. */
  allowHttp?: boolean;
}

interface Answer {
  status: number;
  json: object | undefined;
  problem: Problem | undefined;
}

export class Connection {
  readonly #url: string;
  readonly #headers: Record<string, string>;
  readonly #timeoutMs: number;
  readonly #retries: number;
  readonly #agent: http.Agent;

  constructor(options: ConnectionOptions) {
    const { url, key, timeoutMs = 5000, retries = 2, allowHttp, ...unknown } = options;
    refuseUnknown(unknown);
    const env = process.env;
    this.#url = checkedUrl(
      String(url || env.SPENDGATE_URL || DEFAULT_URL),
      allowHttp === true || env.SPENDGATE_ALLOW_HTTP === "1",
    );
    const authorization = `Bearer ${checkedKey(String(key ?? env.SPENDGATE_AGENT_KEY ?? ""))}`;
    if (!(Number.isInteger(timeoutMs) && timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS)) {
      throw new InvalidInput(["timeoutMs", `must be a whole number from 1 to ${LONGEST_TIMER_MS}`]);
    }
    if (!(Number.isInteger(retries) && retries >= 0)) {
      throw new InvalidInput(["retries", "must be a whole number, zero or more"]);
    }
    this.#headers = { authorization, "content-type": "application/json" };
    this.#timeoutMs = timeoutMs;
    this.#retries = retries;
    const { Agent } = this.#url.startsWith("https:") ? https : http;
    this.#agent = new Agent({ keepAlive: true, timeout: KEEP_IDLE_MS });
  }

  /**
   * A GET, or a POST of `body`, that is safe to repeat. `fits` tells a gate's reply from others.
   * `heldMs` is how long the gate may hold it on purpose, beyond the time limit.
   */
  async call<Reply>(
    path: string,
    fits: (reply: Partial<Reply>) => boolean,
    body?: object,
    heldMs = 0,
  ): Promise<Reply> {
    const { status, json, problem } = await this.#persist(
      path,
      body && JSON.stringify(body),
      heldMs,
    );
    if (problem?.code === "invalid_request" && problem.errors?.length) {
      throw new InvalidInput(...problem.errors.map((f) => [f.field, f.message] as const));
    }
    if (problem) throw new RequestRefused(problem);
    if (json && fits(json)) return json as Reply;
    throw new GateUnavailable(
      `${this.#url} answered HTTP ${status}, but not as a gate does. Check SPENDGATE_URL.`,
    );
  }

  /** POSTs `body` as the process exits, unless the returned function has been called. */
  postAtExit(path: string, body: object): () => void {
    return sendAtExit({ url: this.#url + path, headers: this.#headers, body });
  }

  close(): void {
    this.#agent.destroy();
  }

  async #persist(path: string, body: string | undefined, heldMs: number): Promise<Answer> {
    for (let attempt = 0; ; attempt++) {
      let fault: string;
      try {
        const answer = await this.#attempt(path, body, heldMs);
        if (answer.status < 500) return answer;
        fault = answer.problem?.detail ?? `HTTP ${answer.status}`;
      } catch (error) {
        const { message, code } = error as NodeJS.ErrnoException;
        fault = message || String(code);
      }
      if (attempt >= this.#retries) {
        throw new GateUnavailable(`The gate at ${this.#url} is unavailable: ${fault}`);
      }
      const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS);
      await sleep(pauseMs * (1 - Math.random() / 2));
    }
  }

  #attempt(path: string, body: string | undefined, heldMs: number): Promise<Answer> {
    const limitMs = Math.min(this.#timeoutMs + heldMs, LONGEST_TIMER_MS);
    let timer: NodeJS.Timeout;
    return new Promise<Answer>((resolve, reject) => {
      const { request: send } = this.#agent instanceof https.Agent ? https : http;
      const options = { method: body ? "POST" : "GET", headers: this.#headers, agent: this.#agent };
      const request = send(this.#url + path, options, (response) => {
        const chunks: Buffer[] = [];
        response.on("data", (chunk: Buffer) => chunks.push(chunk));
        response.on("end", () => resolve(readAnswer(response, chunks)));
        response.on("error", reject);
      });
      timer = setTimeout(() => {
        reject(new Error(`no full answer within ${this.#timeoutMs} ms`));
        request.destroy();
      }, limitMs);
      request.on("error", reject).end(body);
    }).finally(() => clearTimeout(timer));
  }
}

function readAnswer(response: http.IncomingMessage, chunks: Buffer[]): Answer {
  const status = response.statusCode ?? 0;
  try {
    const json = JSON.parse(Buffer.concat(chunks).toString());
    const labelled = response.headers["content-type"]?.startsWith("application/problem+json");
    return { status, json, problem: labelled && typeof json.code === "string" ? json : undefined };
  } catch {
    return { status, json: undefined, problem: undefined };
  }
}

function checkedUrl(text: string, allowHttp: boolean): string {
  const url = URL.parse(text);
  const fault = (mend: string) => new InvalidInput(["SPENDGATE_URL", mend]);
  if (!url || !/^https?:$/.test(url.protocol)) throw fault("must start with https:// or http://");
  if (url.href !== url.origin + url.pathname) {
    throw fault("must not have a user name, a password, a query or a fragment");
  }
  const loopback = /^(localhost\.?|\[::1\]|127(\.\d+){3})$/.test(url.hostname);
  if (url.protocol === "http:" && !loopback && !allowHttp) {
    const mend = "use https, or set SPENDGATE_ALLOW_HTTP=1 on a network that you trust";
    throw fault(`plain http would expose the key; ${mend}`);
  }
  return url.href.replace(/\/+$/, "");
}

function checkedKey(text: string): string {
  const key = text.trim();
  if (!key) throw new InvalidInput(["key", "is missing; pass it, or set SPENDGATE_AGENT_KEY"]);
  if (/[^ -~]/.test(key)) {
    throw new InvalidInput(["key", "holds characters that no key has; copy it again"]);
  }
  return key;
}
