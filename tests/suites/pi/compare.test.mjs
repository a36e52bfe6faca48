import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { TOKEN, scratchFolder, serveBackends } from "../service.mjs";
import { piSession } from "./pi.mjs";
import { BOTH_FAIL, DIFFERENT, SAME } from "./scripts.mjs";

const command = JSON.stringify([process.execPath, join(import.meta.dirname, "backend.mjs")]);
const service = await serveBackends(`[backends.dev-desk]\nkind = "mcp"\ncommand = ${command}`);
after(service.stop);

// Pi saves images and long output to temporary files.
process.env.TMPDIR = scratchFolder();

const cordonSession = (session) => async (code) => {
  const params = { name: "codemode", arguments: { code, session } };
  const response = await fetch(`${service.url}/mcp/codemode`, {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}` },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  });
  return (await response.json()).result;
};

/** A result without what must differ: the time, Pi's files, cordon's notes, and all that follows the error itself. */
function outcome({ content: [header, ...blocks], isError = false }) {
  const lines = blocks.map((block) => (block.type === "image" ? `<${block.mimeType} ${block.data}>` : block.text));
  const text = lines.join("\n").replaceAll(/\[Image saved to .*\n|\nNote: .*/g, "");
  return { isError, header: header.text.replace(/\d+\.\d/, "N"), text: text.replace(/(Script error:\n.*)[^]*/, "$1") };
}

function compare(cases, check) {
  for (const [name, entry] of Object.entries(cases)) {
    test(name, async () => {
      const sessions = [piSession(), cordonSession(name)];
      await check(entry, async (code) => (await Promise.all(sessions.map((run) => run(code)))).map(outcome));
    });
  }
}

compare(SAME, async (scripts, runBoth) => {
  for (const code of [scripts].flat()) {
    const [pi, cordon] = await runBoth(code);
    assert.deepEqual(cordon, pi);
    assert.equal(pi.isError, /throw new/.test(code), pi.text);
  }
});

compare(BOTH_FAIL, async (code, runBoth) => {
  const [pi, cordon] = (await runBoth(code)).map((side) => ({ ...side, text: side.text.split("Script error:")[0] }));
  assert.deepEqual(cordon, pi);
  assert.ok(pi.isError);
});

compare(DIFFERENT, async ([code, fromPi, fromCordon], runBoth) => {
  const [pi, cordon] = await runBoth(code);
  assert.match(pi.text, fromPi);
  assert.match(cordon.text, fromCordon);
});
