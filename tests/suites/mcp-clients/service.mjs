// Starts the executable in $CORDON for a suite written in JavaScript.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const TOKEN = "token-of-the-suites-3b8e1f6a9c0d4725";

/** Serves `backends`, TOML tables, to one tenant who holds TOKEN and may use them all. */
export async function startService(backends) {
  const dir = await mkdtemp(join(tmpdir(), "cordon-suite-"));
  const config = join(dir, "cordon.toml");
  await writeFile(config, `${backends}\n[tenants.suite]\ntokens = ["${TOKEN}"]\nallow = ["*"]\n`);
  const words = ["serve", "--listen", "127.0.0.1:0", "--config", config];
  const child = spawn(process.env.CORDON, words, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
    await rm(dir, { recursive: true });
  };
  for await (const line of createInterface(child.stdout)) {
    const url = /^listening on (\S+)/.exec(line)?.[1];
    if (url) return { url, config, stop };
  }
  throw new Error("the service ended before it listened");
}
