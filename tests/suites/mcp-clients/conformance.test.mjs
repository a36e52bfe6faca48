// The scenarios of @modelcontextprotocol/conformance that apply to any server. The others call tools, prompts and
// resources that only its reference server has.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";
import { after, test } from "node:test";
import { promisify } from "node:util";

import { TOKEN, serveBackends } from "../service.mjs";

const SCENARIOS = {
  "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"],
  "2026-07-28": ["tools-list", "server-sse-multiple-streams", "dns-rebinding-protection", "http-header-validation"],
};

const service = await serveBackends("");
after(service.stop);

// The scenarios send no credentials. This adds them, and passes on every other header as it came, Host included.
const proxy = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "authorization", `Bearer ${TOKEN}`];
  const forwarded = request(service.url + incoming.url, { method: incoming.method, headers }, (answer) => {
    outgoing.writeHead(answer.statusCode, answer.rawHeaders);
    pipeline(answer, outgoing, () => {});
  });
  incoming.pipe(forwarded).on("error", () => outgoing.destroy());
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
after(() => proxy.close());
const url = `http://127.0.0.1:${proxy.address().port}/mcp`;

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    test(`${scenario} at ${revision}`, async () => {
      const words = ["server", "--url", url, "--scenario", scenario, "--spec-version", revision];
      const { stdout } = await promisify(execFile)("node_modules/.bin/conformance", words).catch((error) =>
        assert.fail(error.stdout + error.stderr),
      );
      assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed/);
    });
  }
}
