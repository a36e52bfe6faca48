// Starts the service and Chromium, and opens signed-in tabs that fail their test on anything that a page must never do.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { serve } from "../service.mjs";

const service = await serve(join(import.meta.dirname, "cordon.toml"));
export const origin = service.url;

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

after(async () => {
  await browser.close();
  await service.stop();
});

const token = (who) => `${who}-0123456789abcdef0123456789abcdef`;

export const post = (who, request) => service.run(request, token(who));

export async function open(test, who, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, ...options });
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => (faults.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on("request", (request) => request.url().startsWith(origin) || faults.push(`a request to ${request.url()}`));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${origin}/console`);
  await page.getByLabel("Token").fill(token(who));
  await page.keyboard.press("Enter");
  return page;
}

export async function go(page, name) {
  await page.getByRole("navigation").getByRole("link", { name }).click();
  await page.getByRole("heading", { name, level: 1 }).waitFor();
}

/** The page fits its width and breaks no rule of WCAG 2.1 AA, contrast included. */
export async function inspect(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth - innerWidth"), 0, `${name} scrolls sideways`);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ runOnly: ['wcag2a', 'wcag2aa', 'wcag21aa'], preload: false })");
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${name}: ${id} at ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
}
