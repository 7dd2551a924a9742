/**
 * The Fetch standard's redirects, one hop at a time.
 *
 * Left to fetch, a payment for the last hop would be sent to the first, and along whatever path
 * that one then chose.
 */

export const MAX_REDIRECTS = 20;

const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);
const BODY_HEADERS = ["encoding", "language", "length", "location", "type"].map(
  (name) => `content-${name}`,
);
const ORIGIN_HEADERS = ["authorization", "cookie", "host", "proxy-authorization"];

export function isRedirect({ status, headers }: Response): boolean {
  return REDIRECT_STATUSES.has(status) && headers.has("location");
}

/** The request that follows a redirect. */
export async function nextHop(
  request: Request,
  { status, headers: answered }: Response,
): Promise<Request> {
  const url = new URL(answered.get("location") ?? "", request.url);
  if (!/^https?:$/.test(url.protocol))
    throw new TypeError("A redirect must lead to http or https.");
  const becomesGet =
    status === 303 ? request.method !== "HEAD" : status < 303 && request.method === "POST";
  const headers = new Headers(request.headers);
  if (becomesGet) for (const name of BODY_HEADERS) headers.delete(name);
  if (url.origin !== new URL(request.url).origin) {
    for (const name of ORIGIN_HEADERS) headers.delete(name);
  }
  return new Request(url, {
    method: becomesGet ? "GET" : request.method,
    body: request.body && !becomesGet ? await request.arrayBuffer() : null,
    headers,
    redirect: "manual",
  });
}
