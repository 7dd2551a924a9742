import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** A server for the length of test `t`. `answer` gets each request with its body read. */
export async function serve(t, answer) {
  const server = createServer(async (request, response) => {
    request.body = await text(request);
    await answer(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Stands before the gate. `meddle(forward, request, response)` may return the reply to a POST. */
export function middleman(t, gateUrl, meddle) {
  return serve(t, async (request, response) => {
    const forward = async (changes) => {
      const body = request.body
        ? JSON.stringify({ ...JSON.parse(request.body), ...changes })
        : null;
      const headers = { authorization: request.headers.authorization };
      return (await fetch(gateUrl + request.url, { method: request.method, headers, body })).json();
    };
    const reply = await (request.method === "POST"
      ? meddle(forward, request, response)
      : forward());
    if (reply) response.end(JSON.stringify(reply));
  });
}
