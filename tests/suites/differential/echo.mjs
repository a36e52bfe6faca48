// The server that the snippets about fetch and axios talk to.

import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** Answers with the request, minus what each client is free to choose. */
async function echo(request) {
  const type = request.headers["content-type"] ?? "";
  const boundary = type.split("boundary=")[1];
  const steady = (text) => (boundary ? text.replaceAll(boundary, "BOUNDARY") : text);
  const headers = Object.entries(request.headers).filter(([name]) => /^(x-|authorization)/.test(name));
  const body = steady((await buffer(request)).toString("latin1"));
  return JSON.stringify({
    method: request.method,
    url: request.url,
    type: steady(type),
    headers: headers.sort(),
    body,
  });
}

export async function startEcho() {
  const server = createServer(async (request, response) => {
    const [, route, argument] = request.url.split(/[/?]/);
    if (route === "redirect") response.writeHead(302, { location: "/moved" }).end();
    else if (route === "bytes") response.end(Buffer.from(argument, "hex"));
    else if (route !== "never") {
      const body = await echo(request);
      response.writeHead(route === "status" ? Number(argument) : 200, {
        "content-type": "application/json",
        "X-Reply": "yes",
      });
      response.end(body);
    }
  });
  // Closing an idle connection could cross with the next request on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}
