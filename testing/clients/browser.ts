// deno-lint-ignore-file no-import-prefix -- in deno.json, this would be compiled into the product
import { assertEquals } from "@std/assert";
import { chromium } from "npm:playwright-core@1.66.1";

/** Opens the web page in headless Chromium. */

/** On disposal, the page must have had no error and loaded nothing from elsewhere. */
export async function visit(url, options = {}) {
  const browser = await chromium.launch({
    executablePath: Deno.env.get("CHROMIUM") ?? "/usr/bin/chromium",
  });
  const page = await browser.newPage({
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  page.on("console", (message) => {
    // The browser logs each refusal of the API, which the page shows in its own words.
    const isRefusal = message.location().url.includes("/api/");
    if (message.type() === "error" && !isRefusal) errors.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) errors.push(request.url());
  });
  await page.goto(url);
  await page.locator("#index-state", { hasText: "chunk" }).waitFor({ state: "attached" });
  return {
    page,
    async ask(question) {
      await page.getByLabel("Question", { exact: true }).fill(question);
      await page.keyboard.press("Enter");
    },
    async set(label, value) {
      await page.getByLabel(label, { exact: true }).fill(value);
      await page.keyboard.press("Tab");
    },
    see: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor(),
    textOf: (selector) => page.locator(selector).first().innerText(),
    textsOf: (selector) => page.locator(selector).allTextContents(),
    valueOf: (label) => page.getByLabel(label, { exact: true }).inputValue(),
    async [Symbol.asyncDispose]() {
      await browser.close();
      assertEquals(errors, []);
    },
  };
}
