/**
 * Delivering reports that are still on their way at `process.exit()` or an uncaught error.
 *
 * The event loop has stopped by then, so a worker thread sends them while the main one waits.
 */

import { Worker } from "node:worker_threads";

const LONGEST_WAIT_MS = 2000;

// Source text, because a bundler would not carry a file of its own along.
const SENDER = `
  const { posts, done } = require("node:worker_threads").workerData;
  const send = ({ url, headers, body }) =>
    fetch(url, { method: "POST", headers, body: JSON.stringify(body), redirect: "error" });
  Promise.allSettled(posts.map(send)).then(() => {
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  });
`;

interface Post {
  url: string;
  headers: Record<string, string>;
  body: object;
}

const unsent = new Set<Post>();

/** Returns the function that calls it off. */
export function sendAtExit(post: Post): () => void {
  if (unsent.size === 0) process.on("exit", sendUnsent);
  unsent.add(post);
  return () => {
    unsent.delete(post);
    if (unsent.size === 0) process.off("exit", sendUnsent);
  };
}

function sendUnsent(): void {
  const done = new Int32Array(new SharedArrayBuffer(4));
  try {
    new Worker(SENDER, { eval: true, execArgv: [], workerData: { posts: [...unsent], done } });
  } catch {
    return; // threads are forbidden here, and a report must not change how the program ends
  }
  Atomics.wait(done, 0, 0, LONGEST_WAIT_MS);
}
