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

/** The time that a service takes to read an OpenAPI description and answer its first search, and its peak memory. */
async function load(/** @type {number} */ operations) {
  const schema = { type: "object", properties: { id: { type: "integer" }, title: { type: "string" } } };
  const operation = (n) => ({
    operationId: `report_${n}`,
    summary: `Fetch the stored report number ${n}`,
    parameters: [{ name: "page", in: "query", schema: { type: "integer" } }],
    responses: { 200: { description: "", content: { "application/json": { schema } } } },
  });
  const paths = Object.fromEntries(range(operations).map((n) => [`/reports/${n}`, { get: operation(n) }]));
  const backend = `[backends.b]\nkind = "openapi"\nspec = "spec.json"\nbase_url = "http://127.0.0.1"`;
  const work = (cordon) => cordon.run("return (await searchTools('report'))[0].name");
  return measure(
    { config: backend + tenant(), files: { "spec.json": JSON.stringify({ openapi: "3.1.0", paths }) }, work },
    1,
  );
}

async function measure({ config, files, work }, rounds = ROUNDS) {
  const cordon = await serve(config, files);
  await cordon.run("1");
  const times = [];
  for (let round = 0; round < rounds; round++) {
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
  const compare = async (what, size, measureAt) => {
    const [least, usual, tenfold] = [
      await measureAt(Number(size > 1)),
      await measureAt(size),
      await measureAt(size * 10),
    ];
    for (const [count, { ms, peak }] of [
      [size, usual],
      [size * 10, tenfold],
    ]) {
      report(`ms for ${count} ${what}`, ms);
      report(`MB more at the peak for ${count} ${what}`, peak - least.peak);
    }
    report(`times as long for ten times the ${what}`, tenfold.ms / usual.ms, MOST);
  };
  for (const [what, [size, build]] of Object.entries(CASES)) await compare(what, size, (size) => measure(build(size)));
  await compare("tools to load", 1000, load);
}
