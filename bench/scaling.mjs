// Time and memory at ten times the usual size. Linear growth is a ratio of 10, and quadratic one of 100.
import { ECHO, serve, tenant } from "./cordon.mjs";
import { quantile } from "./timing.mjs";

const MOST = 15;
const ROUNDS = 7;

const range = (/** @type {number} */ length) => Array.from({ length }, (_, i) => i);
const rows = (/** @type {number} */ megabytes) =>
  JSON.stringify(range(megabytes * 10_000).map((id) => ({ id, text: String(id).padEnd(78, "x") })));

/** Each takes a size, and gives the service's config and files and the work to time. */
const CASES = {
  "MB in a result": [
    1,
    (size) => ({
      config: `${ECHO}tools.rows = { result_file = "rows.json" }${tenant()}`,
      files: { "rows.json": rows(size) },
      work: (cordon) => cordon.run("return (await tools.rows()).length"),
    }),
  ],
  calls: [
    100,
    (size) => ({
      config: ECHO + tenant(),
      work: (cordon) => cordon.run(`for (let n = 0; n < ${size}; n++) await tools.echo({ n })`),
    }),
  ],
  "log lines": [
    10_000,
    (size) => ({
      config: tenant(),
      work: (cordon) => cordon.run(`for (let n = 0; n < ${size}; n++) console.log("line", n)`),
    }),
  ],
  "tenants, with a run each": [
    100,
    (size) => ({
      config:
        ECHO +
        tenant() +
        range(size)
          .map((n) => tenant(`t${n}`))
          .join(""),
      async work(cordon) {
        for (const n of range(size)) {
          if ((await cordon.post({ code: "return tools.echo()" }, `t${n}`)).status !== "completed")
            throw new Error(`tenant ${n} failed`);
        }
      },
    }),
  ],
};

async function measure({ config, files, work }) {
  const cordon = await serve(config, files);
  await cordon.run("1");
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const started = performance.now();
    await work(cordon);
    times.push(performance.now() - started);
  }
  const peak = cordon.megabytes("VmHWM");
  cordon.close();
  return { ms: quantile(times), peak };
}

/** @param {import("./main.mjs").Report} report */
export default async function (report) {
  for (const [what, [size, build]] of Object.entries(CASES)) {
    const [none, usual, tenfold] = [
      await measure(build(0)),
      await measure(build(size)),
      await measure(build(size * 10)),
    ];
    for (const [count, { ms, peak }] of [
      [size, usual],
      [size * 10, tenfold],
    ]) {
      report(`ms for ${count} ${what}`, ms);
      report(`MB more at the peak for ${count} ${what}`, peak - none.peak);
    }
    report(`times as long for ten times the ${what}`, tenfold.ms / usual.ms, MOST);
  }
}
