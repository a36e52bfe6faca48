// The ways in which a tenant can misbehave. Each runs on a thread of its own, so that its JSON delays no measurement.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, workerData } from "node:worker_threads";
import { client, tenant, tokenOf } from "./cordon.mjs";

const NAP = "await new Promise((done) => setTimeout(done, 1e6))";
const NAMES = Array.from({ length: 60 }, (_, n) => `sleeper${n}`);
const ASK = { client_tools: [{ name: "ask" }] };

/**
 * @typedef {object} Attack
 * @property {(attacker: Attacker) => Promise<unknown>} start Sets it up, and leaves it going.
 * @property {number} [memoryMb] The pool's budget, which is low so that a few seconds are enough to reach it.
 * @property {(stub: string) => string} [keys] More config, after the table of the tenant `greedy`.
 */

/** @type {(connections: number, request: object) => Attack} */
const flood = (connections, request) => ({ memoryMb: 2048, start: (it) => it.post(connections, request) });

/** @type {(schema: object, type?: string) => object} */
const posting = (schema, type = "application/json") => ({ post: { requestBody: { content: { [type]: { schema } } } } });

/** The answer to a write is stored, and that to a read is not. */
const hugeAnswers = (/** @type {string} */ method) => ({
  async start(/** @type {Attacker} */ it) {
    await it.bring([{ [method]: {} }]);
    await it.post(4, { code: "await Promise.all(Array.from({ length: 4 }, () => tools.own.op0({})))" });
  },
});

/** @type {Record<string, Attack>} */
export const ATTACKS = {
  spinning: flood(200, { code: "for (;;);" }),
  sleeping: flood(300, { code: NAP }),
  allocating: flood(64, { code: `const held = new Uint8Array(200 << 20).fill(1); ${NAP}` }),
  "flooding the queue": flood(16, { code: NAP, wait: false }),
  "filling the disk": flood(16, { code: "text('x'.repeat(4e6))", max_output_tokens: 10 }),
  "returning huge values": flood(4, { code: "'x'.repeat(15e6)", max_output_tokens: 10 }),
  "building huge requests": {
    async start(it) {
      await it.bring([posting({ type: "object" }, "application/x-www-form-urlencoded")]);
      await it.post(8, { code: "await tools.own.op0({ body: { ['k'.repeat(1e5)]: Array(2e4).fill(0) } })" });
    },
  },
  "matching a costly pattern": {
    async start(it) {
      await it.bring([posting({ pattern: "[ab]*a[ab]{3000}c" })]);
      const body = "Array.from({ length: 120000 }, () => 'ab'[Math.random() * 2 | 0]).join('')";
      await it.post(8, { code: `await tools.own.op0({ body: ${body} })` });
    },
  },
  "listing tools that share a large definition": {
    async start(it) {
      const schemas = { Note: { type: "string", description: "x".repeat(500_000) } };
      await it.bring(Array(200).fill(posting({ $ref: "#/components/schemas/Note" })), { schemas });
      it.repeat(8, () => it.send("GET", "tools"));
    },
  },
  "following a long log": {
    async start(it) {
      const code = `for (let n = 0; n < 90000; n++) console.log(''); ${NAP}`;
      const { id } = await (await it.send("POST", "runs", { code, wait: false })).json();
      it.repeat(20, () => it.send("GET", `runs/${id}/events`));
    },
  },
  "erasing sessions that do not exist": {
    keys: () => "audit_entries_per_day = 100\n",
    start: async (it) => it.repeat(16, () => it.send("DELETE", `sessions/${Math.random()}`)),
  },
  "getting huge answers from its hook": {
    keys: (stub) => `before_call = "${stub}/padded"\n`,
    start: (it) => it.post(4, { code: "await Promise.all(Array.from({ length: 30 }, () => tools.echo({})))" }),
  },
  "getting huge answers to reads": hugeAnswers("get"),
  "getting huge answers to writes": hugeAnswers("post"),
  "having huge requests stored": {
    start: (it) => it.post(4, { code: "1", variables: { text: "x".repeat(15e6) }, record: true }),
  },
  "leaving huge calls pending, and giving them huge answers": {
    async start(it) {
      const code = "await tools.client.ask({ text: 'x'.repeat(4e6) })";
      it.repeat(4, async () => {
        const { id } = await (await it.send("POST", "runs", { code, ...ASK })).json();
        return it.send("POST", `runs/${id}/calls/1/result`, { value: "x".repeat(15e6) });
      });
    },
  },
  "erasing huge runs": {
    async start(it) {
      await it.bring([{ post: {} }]);
      it.repeat(2, async () => {
        const code = "for (let n = 0; n < 4; n++) await tools.own.op0({})";
        return it.send("DELETE", `runs/${(await (await it.send("POST", "runs", { code })).json()).id}`);
      });
    },
  },
  "storing megabytes": {
    start: (it) => it.post(8, { code: "for (const key of 'abcd') store(key, 'x'.repeat(250000))", session: "big" }),
  },
  "declaring huge schemas": {
    async start(it) {
      const request = (count, code) => ({ code, client_tools: [{ name: "odd", input_schema: { x: Array(count).fill([0]) } }] });
      await it.post(2, request(150_000, "await api(...Array(64).fill('client'))"));
      await it.post(2, request(3_900_000, "await describeTool('client.odd')"));
    },
  },
  "reading a large paused run": {
    async start(it) {
      const code = "for (let n = 0; n < 16; n++) await tools.echo({ s: 'x'.repeat(4e6) }); await tools.client.ask({})";
      const { id } = await (await it.send("POST", "runs", { code, ...ASK })).json();
      it.repeat(32, () => it.send("GET", `runs/${id}`));
    },
  },
  "pausing over and over": {
    start(it) {
      const code = "for (let n = 0; n < 1e7; n++); for (let n = 0; n < 20; n++) await tools.client.ask({}).catch(() => {})";
      return it.post(2, { code, limits: { pause_timeout_ms: 1 }, ...ASK });
    },
  },
  "overfilling one session": {
    start: (it) => it.post(16, { code: "store(String(Math.random()), 'x'.repeat(250000))", session: "one" }),
  },
  "sleeping under two names": {
    memoryMb: 2048,
    start: (it) => Promise.all(["greedy", "accomplice"].map((tenant) => it.post(200, { code: NAP }, tenant))),
  },
  "sleeping under sixty names": {
    memoryMb: 2048,
    keys: () => NAMES.map((name) => tenant(name)).join(""),
    async start(it) {
      const nap = (name) => it.send("POST", "runs", { code: NAP, wait: false }, name);
      for (const name of NAMES) await Promise.all(Array(16).fill(name).map(nap));
    },
  },
  "holding connections open": {
    memoryMb: 2048,
    keys: (stub) => `[backends.web]\nkind = "http"\nhosts = ["${new URL(stub).host}"]\nallow_private = ["127.0.0.1/32"]\n`,
    start: (it) => it.post(64, { code: `await Promise.all(Array.from({ length: 32 }, () => fetch("${it.stub}/hang")))` }),
  },
  "leaving webhooks unanswered, and filtering its runs": {
    keys: (stub) => `webhook = "${stub}/hang"\n`,
    async start(it) {
      await it.post(4, { code: "1", wait: false });
      it.repeat(8, () => it.send("GET", "runs?status=cancelled&session=none"));
    },
  },
};

/** The tenant `greedy`, with a server of its own on loopback. */
class Attacker {
  port = 0;
  stub = "";
  #description = "";

  async listen() {
    const padded = `{"decision":"allow"${" ".repeat(10_000_000)}}`;
    const server = createServer((request, response) => {
      const body = { "/spec": this.#description, "/padded": padded, "/0": padded }[request.url];
      if (request.url !== "/hang") response.end(body ?? "{}");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.stub = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  }

  /** @type {(method: string, route: string, body?: object, as?: string) => Promise<Response>} */
  send = (method, route, body, as = "greedy") =>
    fetch(`http://127.0.0.1:${this.port}/v1/${route}`, {
      method,
      headers: { authorization: `Bearer ${tokenOf(as)}` },
      body: body && JSON.stringify(body),
    });

  /** Gives the tenant an `openapi` backend `own`, with the operations `op0`, `op1` and so on. */
  async bring(/** @type {object[]} */ items, components = {}) {
    const named = ([method, operation], n) => [`/${n}`, { [method]: { operationId: `op${n}`, ...operation } }];
    const paths = items.flatMap(Object.entries).map(named);
    this.#description = JSON.stringify({ openapi: "3.1.0", paths: Object.fromEntries(paths), components });
    const table = { kind: "openapi", spec: `${this.stub}/spec` };
    const answer = await this.send("PUT", "admin/tenants/greedy/backends/own", table, "admin");
    if (!answer.ok) throw new Error(await answer.text());
  }

  /** Sends a run again and again on each of so many connections. */
  async post(/** @type {number} */ connections, /** @type {object} */ request, tenant = "greedy") {
    for (let n = 0; n < connections; n++) {
      let connection = await client(this.port, tenant);
      forever(() => connection.post(request).catch(async () => (connection = await client(this.port, tenant))));
    }
  }

  /** Makes so many requests at a time, and reads each answer to its end. */
  repeat(/** @type {number} */ times, /** @type {() => Promise<Response>} */ request) {
    for (let n = 0; n < times; n++) forever(async () => (await request()).body?.pipeTo(new WritableStream()));
  }
}

/** An attacker that is cut off tries again, until its thread is ended. */
async function forever(/** @type {() => Promise<unknown>} */ step) {
  for (;;) await step().catch(() => sleep(10));
}

// Says where its server is, is told where cordon is, and says when the attack is under way.
if (!isMainThread) {
  const attacker = new Attacker();
  await attacker.listen();
  parentPort.postMessage(attacker.stub);
  [attacker.port] = await once(parentPort, "message");
  await ATTACKS[workerData].start(attacker);
  parentPort.postMessage("started");
}
