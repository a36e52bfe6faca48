// What encryption at rest costs under load. It cannot be turned off, so this samples the service's stacks with `perf`,
// and counts those that are inside it. The service hides its memory, so only root may do that.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { serve, tenant } from "./cordon.mjs";
import { sample, workloads } from "./timing.mjs";

const SECONDS = 5;
const ENCRYPTING = /Keyring::encrypt|keyring::cipher|tables::encryption/;

const perf = async (/** @type {string[]} */ ...words) =>
  (await promisify(execFile)("perf", words, { maxBuffer: 1 << 28 })).stdout;

/** @param {import("./main.mjs").Report} report */
export default async function (report) {
  const [cordon, folder] = [await serve(tenant()), mkdtempSync(join(tmpdir(), "cordon-bench-"))];
  const [clients, data] = [await cordon.connect(16), join(folder, "perf.data")];
  const sampling = ["--call-graph", "dwarf", "--freq", "1000", "--pid", String(cordon.pid), "--output", data];
  await Promise.all([
    perf("record", ...sampling, "sleep", String(SECONDS)),
    ...clients.map((client) => sample(client, workloads.empty, SECONDS * 1000)),
  ]);
  const stacks = (await perf("script", "--input", data, "--fields", "comm,ip,sym", "--no-inline")).trim().split("\n\n");
  cordon.close();
  rmSync(folder, { recursive: true });
  const encrypting = stacks.filter((stack) => ENCRYPTING.test(stack)).length;
  if (!encrypting) throw new Error("no stack names a function that encrypts: was the executable stripped?");
  report("stacks sampled under empty runs over 16 connections", stacks.length);
  report("percent of the service's CPU time that is spent encrypting", (100 * encrypting) / stacks.length, 5);
}
