import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { scratchFolder, serveBackends } from "../service.mjs";

const here = (name) => join(import.meta.dirname, name);
const readJson = (name) => JSON.parse(readFileSync(here(name), "utf8"));
const SPEC = "node_modules/@octokit/openapi/generated/api.github.com.json";

const folder = scratchFolder();
// No tool is called, and if one were, `base_url` leads nowhere.
const service = await serveBackends(
  `[backends.github]
  kind = "openapi"
  spec = ${JSON.stringify(here(SPEC))}
  base_url = "http://github.invalid"`,
);
after(service.stop);
const { config } = service;

async function value(code, variables) {
  const run = await service.run({ code, variables, limits: { timeout_ms: 100_000 } });
  assert.equal(run.status, "completed", JSON.stringify(run.error));
  return run.value;
}

function cordon(...words) {
  const done = spawnSync(process.env.CORDON, words, { encoding: "utf8", cwd: folder, maxBuffer: 1 << 28 });
  assert.equal(done.status, 0, done.stderr);
  return done.stdout;
}

function compiles(declarations, script) {
  writeFileSync(join(folder, "tools.d.ts"), declarations);
  writeFileSync(join(folder, "script.mts"), script);
  const words = ["--strict", "--noEmit", "--target", "es2022", "--module", "nodenext", "tools.d.ts", "script.mts"];
  const done = spawnSync(here("node_modules/.bin/tsc"), words, { encoding: "utf8", cwd: folder });
  assert.equal(done.status, 0, done.stdout.slice(0, 4000) + done.stderr);
}

const key = (operation) => `mcp__github__${operation.replaceAll(/\W/g, "_")}`;

test("every operation is offered, and has a schema that compiles", async (t) => {
  const items = Object.values(readJson(SPEC).paths).flatMap(Object.values);
  const operations = items.map((item) => item.operationId).filter(Boolean);
  await value("await describeNamespace('github')");
  assert.deepEqual(await value("ALL_TOOLS.map((tool) => tool.name).sort()"), operations.map(key).sort());
  assert.doesNotMatch(cordon("check", "--config", config), /warning/);
  t.diagnostic(`${operations.length} operations`);
});

for (const [set, least] of [["queries", 27], ["held_out", 24]]) {
  test(`plain language finds the right operation among the first five: ${set}`, async (t) => {
    const wanted = readJson("queries.json")[set];
    const queries = Object.keys(wanted);
    const found = await value("Promise.all(variables.queries.map((q) => searchTools(q, { limit: 5 })))", { queries });
    const missed = queries.filter((query, at) => !found[at].some(({ name }) => name === key(wanted[query])));
    t.diagnostic(`${queries.length - missed.length} of ${queries.length}`);
    assert.ok(queries.length - missed.length >= least, `missed: ${missed.join("; ")}`);
  });
}

test("the declarations pass tsc --strict, and catch mistakes", () => {
  compiles(
    cordon("tools", "--types", "--config", config),
    `const path = { owner: "a", repo: "b" };
    const issue = await tools.github.issues_create({ path, body: { title: "Crash", labels: ["bug"] } });
    export const number: number = issue.number;
    // @ts-expect-error: no such state
    await github.pulls_list({ path, query: { state: "ajar" } });
    // @ts-expect-error: the path is required
    await tools.mcp__github__repos_get({});`,
  );
});

test("awkward names and schemas pass tsc --strict too", () => {
  const awkward = join(folder, "awkward.toml");
  const mock = (name, tools) => `[backends.${name}]\nkind = "mock"\nflat = true\n${tools.map((tool) => `tools.${JSON.stringify(tool)}.echo = true`).join("\n")}`;
  writeFileSync(
    awkward,
    [
      mock("dev-radius", ["new", "2fa", "then", "order", "order.create", "get-user", "get_user", "天气", "a b²", "constructor"]),
      mock("dev_radius", ["order"]),
      mock("location", ["location"]),
      mock("class", ["__proto__"]),
      `[backends.odd]\nkind = "openapi"\nspec = ${JSON.stringify(here("awkward.json"))}\nbase_url = "http://odd.invalid"`,
      `[backends.rideclaw]\nkind = "sample"\n[tenants.suite]\nallow = ["*"]`,
    ].join("\n"),
  );
  compiles(
    cordon("tools", "--types", "--config", awkward),
    `await Promise.all([tools["dev-radius"].new(), tools["dev-radius"].order(), tools.order.create(), tools["2fa"](), tools.天气()]);
    const tree = await odd.plant({ body: { children: [{ byName: { a: { "sort-order": null } } }] } });
    export const depth: number | undefined = tree.children?.[0].children?.length;`,
  );
});
