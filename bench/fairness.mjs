// One tenant misbehaves in each way that it can, while another goes about its business.
import { setTimeout as sleep } from "node:timers/promises";
import { ECHO, serve, tenant } from "./cordon.mjs";
import { quantile } from "./timing.mjs";

const SECONDS = 6;
const limits = { timeout_ms: SECONDS * 1000 };
const NAP = "await new Promise((done) => setTimeout(done, 1e6))";

/** Connections, and what each sends again and again. */
const ABUSES = {
  spinning: [200, { code: "for (;;);", limits }],
  sleeping: [300, { code: NAP, limits }],
  allocating: [64, { code: `const held = new Uint8Array(200 << 20).fill(1); ${NAP}`, limits }],
  "flooding the queue": [16, { code: NAP, wait: false }],
  "filling the disk": [16, { code: "text('x'.repeat(4e6))", max_output_tokens: 10 }],
};

/** Sends one request after another for the length of a round, and gives each answer with its time. */
async function repeat(client, /** @type {object} */ request, pauseMs = 0) {
  const answers = [];
  for (const end = performance.now() + SECONDS * 1000; performance.now() < end;) {
    const started = performance.now();
    answers.push({ ...(await client.post(request)), ms: performance.now() - started });
    if (pauseMs) await sleep(pauseMs);
  }
  return answers;
}

/** @param {import("./main.mjs").Report} report */
export default async function (report) {
  for (const [abuse, [connections, request]] of Object.entries(ABUSES)) {
    // The two budgets are lowered only so that a few seconds are enough to reach them.
    const cordon = await serve(`[pool]\nmemory_mb = 2048\n${ECHO}${tenant()}${tenant("greedy")}storage_mb = 128\n`);
    for (const client of await cordon.connect(connections, "greedy")) repeat(client, request).catch(() => {});
    const answers = await repeat(cordon, { code: "store('n', await tools.echo({ n: 1 }))", session: "s" }, 5);
    cordon.close();
    report(
      `failed runs, of ${answers.length}, beside a tenant that is ${abuse}`,
      answers.filter((run) => run.status !== "completed").length,
      0,
    );
    report(
      "ms at p99 for those runs, each of which calls a tool and writes its session",
      quantile(
        answers.map(({ ms }) => ms),
        0.99,
      ),
    );
  }

  const cordon = await serve(`${tenant()}${tenant("heavy")}weight = 3\n`);
  const fuelOf = async (name) => {
    const runs = await Promise.all(
      (await cordon.connect(8, name)).map((client) => client.post({ code: "for (;;);", limits })),
    );
    return runs.reduce((sum, run) => sum + run.usage.fuel, 0);
  };
  const [light, heavy] = await Promise.all(["bench", "heavy"].map(fuelOf));
  cordon.close();
  report("times the fuel for a tenant of weight 3, beside one of weight 1", heavy / light);
  report("off that ratio, as a fraction", Math.abs(heavy / light / 3 - 1), 0.2);
}
