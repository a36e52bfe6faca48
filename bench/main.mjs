// Each group is a module whose default export measures, and hands each figure to `report`.

const GROUPS = ["speed", "octane", "everyday", "transports", "calls", "postgres", "functions", "components", "policy", "artifacts", "apps", "check", "isolation", "encryption", "scaling", "footprint", "accounts", "fairness", "soak"];

/** @typedef {(what: string, figure: number, atMost?: number) => void} Report */

const asked = process.argv.length > 2 ? process.argv.slice(2) : GROUPS;
const unknown = asked.find((group) => !GROUPS.includes(group));
if (unknown) throw new Error(`there is no group ${unknown}; there are ${GROUPS.join(", ")}`);

let missed = 0;

/** @type {Report} */
function report(what, figure, atMost) {
  const holds = atMost === undefined || figure <= atMost;
  missed += Number(!holds);
  const target = atMost === undefined ? "" : `  ${holds ? "within" : "OVER"} ${atMost}`;
  console.log(`${String(Number(figure.toPrecision(3))).padStart(9)}  ${what}${target}`);
}

for (const group of asked) {
  console.log(`\n${group}`);
  await (await import(`./${group}.mjs`)).default(report);
}
process.exit(missed ? 1 : 0);
