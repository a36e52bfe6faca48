// Resident memory over a million mixed runs.
import { ECHO, serve, tenant } from "./cordon.mjs";
import { quantile } from "./timing.mjs";

const [EARLY, LATE] = [100_000, 1_000_000];
/** A figure is the median of the readings over this many runs, since one reading also shows what happens to be in flight. */
const WINDOW = 20_000;

/** Each with how often it comes in a hundred, and how it ends. */
const MIX = [
  [60, "completed", (n) => ({ code: `return ${n}` })],
  [25, "completed", (n) => ({ code: `console.log(await tools.echo({ n: ${n} }))` })],
  [4, "completed", (n) => ({ code: "const n: number = {{n}}; require('lodash').chunk([n, n], 1)", variables: { n } })],
  [4, "failed", (n) => ({ code: `throw new Error("${n}")` })],
  [3, "failed", () => ({ code: "await tools.echo(" })],
  [2, "failed", () => ({ code: "for (;;);", limits: { fuel: 400_000 } })],
  [1, "completed", () => ({ code: "return 'x'.repeat(2e4)", max_output_tokens: 10 })],
  [1, "completed", (n) => ({ code: `store("n", ${n})`, session: `s${n % 5000}` })],
].flatMap(([times, ...kind]) => Array(times).fill(kind));

/** @param {import("./main.mjs").Report} report */
export default async function (report) {
  const cordon = await serve(`${ECHO}${tenant()}storage_mb = 256\n${tenant("other")}storage_mb = 256\n`);
  const readings = [];
  let sent = 0;
  const work = async (client) => {
    while (sent < LATE) {
      const n = ++sent;
      if (n % 1000 === 0) readings.push([n, cordon.megabytes()]);
      const [expected, request] = MIX[(n * 37) % MIX.length];
      const run = await client.post(request(n), n % 3 ? "bench" : "other");
      if (run.status !== expected) throw new Error(JSON.stringify(run));
    }
  };
  await Promise.all((await cordon.connect(16)).map(work));
  cordon.close();
  const [early, late] = [EARLY, LATE].map((at) =>
    quantile(readings.filter(([n]) => n > at - WINDOW && n <= at).map(([, megabytes]) => megabytes)),
  );
  report("MB resident at the 100,000th run", early);
  report("MB resident at the 1,000,000th run", late);
  report("growth, as a fraction", late / early - 1, 0.1);
}
