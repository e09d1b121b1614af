// deno-lint-ignore-file no-import-prefix -- in deno.json, this would be compiled into the product
import { assert, assertEquals, assertMatch } from "@std/assert";
import { chromium } from "npm:playwright-core@1.66.1";
import { Repo, until } from "../fixtures.ts";
import { call, hang, ModelServer } from "../model_server.ts";
import { serve } from "../run.ts";

/** The web page in headless Chromium. */

const HOSTILE = "<img src=x onerror=alert(1)>";
const FILES = { "retry.ts": `// ${HOSTILE}\nexport const retry = 3;\n`, "far.txt": "one\ntwo\n" };

/** Opens the page. On disposal, it must have had no error and loaded nothing from elsewhere. */
async function visit(url, options = {}) {
  const browser = await chromium.launch({
    executablePath: Deno.env.get("CHROMIUM") ?? "/usr/bin/chromium",
  });
  const page = await browser.newPage({
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on(
    "request",
    (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()),
  );
  await page.goto(url);
  await page.getByText("2 files").waitFor({ state: "attached" });
  const ask = async (question) => {
    await page.getByLabel("Question").fill(question);
    await page.keyboard.press("Enter");
  };
  const textOf = (selector) => page.locator(selector).first().innerText();
  const close = async () => {
    await browser.close();
    assertEquals(faults, []);
  };
  return { page, ask, textOf, [Symbol.asyncDispose]: close };
}

Deno.test("an answer has lists, code, citations that open, and a patch to copy", async () => {
  using repo = new Repo(FILES);
  const answer =
    `${HOSTILE}\n\n- see \`retry.ts:2\`\n- and [this](far.txt#L2)\n\n\`\`\`ts\n<b>x</b>\n\`\`\``;
  await using model = new ModelServer([
    call(["propose_patch", { path: "retry.ts", old: "3", new: "4" }]),
    answer,
  ]);
  await using ibid = await serve(repo);
  await using tab = await visit(ibid.url);
  const { page, ask, textOf } = tab;
  await page.getByLabel("Base URL").fill(model.url);
  await page.keyboard.press("Tab");
  await page.getByText("2 models on offer").waitFor();
  await ask("retry");
  await page.locator("li .citation.unread").focus();
  await page.keyboard.press("Enter");
  assertMatch(await textOf("#cited mark"), /^2two/);
  assertEquals([await textOf("li .citation.unchecked"), await textOf(".answer > pre")], [
    "retry.ts:2unchecked",
    "<b>x</b>",
  ]);
  assertEquals([await textOf(".answer p"), await page.locator("img").count()], [HOSTILE, 0]);
  assertMatch(await textOf("#trace"), /propose_patch/);
  await page.getByText("Copy diff").click();
  assertMatch(
    await page.evaluate(() => navigator.clipboard.readText()),
    /^--- a\/retry.ts[^]*\+export const retry = 4;\n$/,
  );

  await page.reload();
  await page.locator("#sessions button").click();
  assertEquals([await textOf(".question"), page.url().includes("token")], ["retry", false]);
});

Deno.test("Stop cancels the model call", async () => {
  using repo = new Repo(FILES);
  let isCancelled = false;
  await using model = new ModelServer([() => hang(() => isCancelled = true), "later"]);
  await using ibid = await serve(repo, ["--base-url", model.url]);
  await using tab = await visit(ibid.url);
  await tab.ask("retry");
  await until(() => model.requests.length > 0);
  await tab.page.getByRole("button", { name: "Stop" }).click();
  await until(() => isCancelled);
  await tab.ask("again");
  await tab.page.getByText("later").waitFor();
  assertMatch(await tab.textOf("#chat"), /Stopped[^]*later/);
});

Deno.test("it works with no model, in the dark, in a narrow window", async () => {
  using repo = new Repo(FILES);
  await using ibid = await serve(repo);
  await using tab = await visit(ibid.url, {
    colorScheme: "dark",
    viewport: { width: 380, height: 700 },
  });
  await tab.ask("retry");
  assert((await tab.textOf("#chat figure")).includes(HOSTILE));
  assertMatch(await tab.textOf("#evidence figcaption"), /retry.ts:1-2\s+\d\.\d\d/);
  const [width, paper] = await tab.page.evaluate(
    () => [document.body.scrollWidth, getComputedStyle(document.body).backgroundColor],
  );
  assertEquals([width, paper], [380, "rgb(23, 24, 27)"]);
});
