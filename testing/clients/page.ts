/** The web page in headless Chromium. */
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { numberedLines, Repo, until } from "../fixtures.ts";
import { call, delta, ModelServer, refusal } from "../model_server.ts";
import { serve } from "../run.ts";
import { visit } from "./browser.ts";

const HOSTILE = "<img src=x onerror=alert(1)>";
const FILES = { "retry.ts": `// ${HOSTILE}\nexport const retry = 3;\n`, "far.txt": "one\ntwo\n" };
const PROPOSE = call(["propose_patch", { path: "retry.ts", old: "3", new: "4" }]);
const whole = (content) => [delta({ content }, "stop")];

/** A repository, a scripted model, ibid and a browser tab. With no script, ibid has no model. */
async function start(script, files = FILES, options = {}) {
  await using stack = new AsyncDisposableStack();
  const repo = stack.use(new Repo(files));
  const model = stack.use(new ModelServer(script ?? ["Fine."]));
  const ibid = await serve(repo, script ? ["--base-url", model.url] : []);
  const server = stack.use(new AsyncDisposableStack());
  server.use(ibid);
  const tab = stack.use(await visit(ibid.url, options));
  const all = stack.move();
  const kill = () => server.disposeAsync();
  return { ...tab, repo, model, ibid, kill, [Symbol.asyncDispose]: () => all.disposeAsync() };
}

/** A reply that says `text`, and then waits for `finish`. */
function slow(text) {
  const reply = { cancelled: 0 };
  const encoded = (piece) => new TextEncoder().encode(`data: ${JSON.stringify(piece)}\n\n`);
  reply.step = () => {
    const start = (out) => {
      out.enqueue(encoded(delta({ content: `${text}\n\n` })));
      reply.finish = (content) => {
        out.enqueue(encoded(delta({ content }, "stop")));
        out.close();
      };
    };
    const response = new Response(new ReadableStream({ start, cancel: () => reply.cancelled++ }));
    return Object.assign(response, { clone: () => response });
  };
  return reply;
}

Deno.test("Stop and Escape end the model call every time, and give the question back", async () => {
  const reply = slow("So far");
  await using tab = await start([reply.step]);
  for (let round = 1; round <= 6; round++) {
    await tab.ask(`retry ${round}`);
    await tab.see(".answer[aria-busy=true]", "So far");
    if (round % 2) await tab.page.getByRole("button", { name: "Stop" }).click();
    else await tab.page.getByLabel("Base URL").press("Escape");
    await until(() => reply.cancelled === round);
    assertEquals(await tab.valueOf("Question"), `retry ${round}`);
  }
  assertEquals(await tab.textsOf(".problem"), []);
});

Deno.test("Markdown is rendered, code is not altered, and text stays text", async () => {
  const code = 'log("failed (retry.ts:2)") <b>x</b>';
  await using tab = await start([[
    `${HOSTILE}\n## Title\n*it* **\`*args\`** \\*plain\\* [site](https://example.com/a)`,
    "![picture](https://example.com/a.png) [bad](javascript:alert(1))",
    "> quoted\n\n---\n\n| a | b |\n|---|--:|\n| `retry` | retry.ts:2 |",
    `\`\`\`ts\n${code}\n\`\`\``,
  ].join("\n\n")]);
  await tab.ask("retry");
  await tab.see("td .citation");
  const expected = {
    "p:first-child": HOSTILE,
    h4: "Title",
    em: "it",
    "strong code": "*args",
    blockquote: "quoted",
    hr: "",
    "th.right": "b",
    "pre code": code,
  };
  for (const [selector, text] of Object.entries(expected)) {
    assertEquals((await tab.textsOf(`.answer ${selector}`))[0], text);
  }
  assertStringIncludes(await tab.textOf(".answer"), "*plain*");
  assertEquals(await tab.textsOf(".answer a, img"), ["site", "picture"]);
});

Deno.test("28,000 citations and 50,000 code spans are shown", async () => {
  await using tab = await start();
  const counts = await tab.page.evaluate(async () => {
    const { outcomeOf } = await import("/answer.js");
    const { element } = await import("/views.js");
    const spans = Array.from({ length: 28_000 }, (_, at) => [at * 7, at * 7 + 6]);
    const answer = "a.ts:1 ".repeat(28_000) + "`x` ".repeat(50_000);
    const made = element(
      "div",
      {},
      outcomeOf({ answer, references: [{ status: "unread", quotes: [], spans }] }),
    );
    return ["p .citation", "code"].map((selector) => made.querySelectorAll(selector).length);
  });
  assertEquals(counts, [28_000, 50_000]);
});

Deno.test("the five verdicts, found references and quotes are told apart", async () => {
  const answer = [
    "`retry` is 3 (retry.ts:2).",
    "Look at the top of it for more on this (retry.ts:1).",
    "`retry` is 99 (retry.ts:1-2).",
    "See far.txt:2.",
    "See gone.ts:1.",
    "`retryDelay` is 250.",
  ].join("\n\n");
  await using tab = await start([answer], { ...FILES, "wait.ts": "const retryDelay = 250;\n" });
  await tab.ask("retry");
  await tab.see(".sources .citation");
  assertEquals(await tab.textsOf(".sources .citation small"), [
    "✓",
    "unchecked",
    "lacks 99",
    "unread",
    "missing",
    "✓ found by ibid",
  ]);
  assertEquals(await tab.textOf(".sources pre"), "2export const retry = 3;\n");
});

Deno.test("a sub-folder's turn has one patch, which applies where the page says", async () => {
  const edit = (path) => ["propose_patch", { path, old: "old", new: "new" }];
  const files = { "my sub/b": "old\n", "my sub/é.txt": "old\n" };
  await using tab = await start([call(edit("b"), edit("é.txt")), "Done."], files);
  tab.repo.git("init");
  await tab.set("Project folder", "my sub ");
  await tab.ask("change it");
  assertEquals(await tab.textOf(".patch .state"), `Apply it with git apply in ${tab.repo.root}`);
  const download = tab.page.waitForEvent("download");
  await tab.page.getByRole("button", { name: "Download" }).click();
  await (await download).saveAs(tab.repo.at("../ibid.patch"));
  await tab.page.getByRole("button", { name: "Copy" }).click();
  assertEquals(
    await tab.page.evaluate(() => navigator.clipboard.readText()),
    tab.repo.read("../ibid.patch"),
  );
  tab.repo.git("apply", "../ibid.patch");
  assertEquals(Object.keys(files).map((path) => tab.repo.read(path)), ["new\n", "new\n"]);
});

Deno.test("failed and stopped turns keep their text, cause, patch and tool rows", async () => {
  const read = call(["read_file", { path: "far.txt" }]);
  await using tab = await start([PROPOSE, refusal(400, "broken"), read, slow("So far").step]);
  await tab.ask("first");
  await tab.see(".patch");
  await tab.ask("second");
  await tab.see(".answer", "So far");
  await tab.page.keyboard.press("Escape");
  await tab.page.reload();
  await tab.see(".answer", "Stopped.");
  assertMatch(await tab.textOf("#chat"), /retry = 4[^]*broken[^]*So far[^]*Stopped/);
  assertMatch((await tab.textsOf("#trace pre")).join(), /retry = 4[^]*2\| two/);
});

Deno.test("an answer goes on while another conversation is shown", async () => {
  const reply = slow("So far");
  await using tab = await start(["Old answer.", reply.step]);
  await tab.ask("old");
  await tab.see(".answer", "cites no code");
  await tab.page.getByRole("button", { name: "New" }).click();
  await tab.ask("running");
  await tab.see(".answer", "So far");
  await tab.page.getByTitle("old").click();
  await tab.see(".answer", "Old answer.");
  await tab.page.getByTitle("running").click();
  await tab.see(".answer", "So far");
  reply.finish("The end.");
  await tab.see(".answer[aria-busy=false]", "The end.");
});

Deno.test("a reload keeps the conversation, the settings and the question, but no key", async () => {
  await using tab = await start();
  const typed = { "Base URL": tab.model.url, "API key": "dummy-key", "Model": "second" };
  for (const [label, value] of Object.entries(typed)) await tab.set(label, value);
  await tab.ask("retry");
  await tab.see(".answer", "cites no code");
  await tab.set("Question", "half a thought");
  await tab.page.reload();
  await tab.see(".answer", "Fine.");
  assertEquals(await Promise.all([...Object.keys(typed), "Question"].map(tab.valueOf)), [
    tab.model.url,
    "",
    "second",
    "half a thought",
  ]);
  const stored = await tab.page.evaluate(() => JSON.stringify([sessionStorage, localStorage]));
  assert(!stored.includes("dummy-key") && !tab.page.url().includes("token"));
});

Deno.test("a wait shows its time, and the end of ibid is named", async () => {
  await using tab = await start([slow("So far").step]);
  await tab.ask("retry");
  await tab.see("[role=timer]", /… [1-9]\d* s/);
  await tab.see(".answer", "So far");
  await tab.kill();
  await tab.see(".answer .problem", "ibid ended before the answer did");
  assertStringIncludes(await tab.textOf(".answer"), "So far");
});

Deno.test("a list of models that hangs times out", async () => {
  await using tab = await start(undefined, {
    ...FILES,
    "../home/.config/ibid/config.yaml": "timeout_seconds: 1",
  });
  using silent = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  await tab.set("Base URL", `http://127.0.0.1:${silent.addr.port}/v1`);
  await tab.see("#model-state", "was silent");
});

Deno.test("the source pane shows a whole range, a way to the rest, and a deletion", async () => {
  await using tab = await start(["See app.py:100-700 and app.py:1-1500."], {
    "app.py": numberedLines(1500),
  });
  await tab.ask("where");
  await tab.see("#cited figcaption", "app.py:100-700");
  assertEquals((await tab.textsOf("#cited .cited")).length, 601);
  await tab.page.locator("p .citation").last().click();
  await tab.page.getByText("Show the rest").click();
  await tab.see("#cited .cited", "line 1500");
  Deno.removeSync(tab.repo.at("app.py"));
  await tab.page.locator("p .citation").first().press("Enter");
  assertEquals(await tab.textOf("#cited .problem"), "app.py does not exist.");
});

Deno.test("a sub-folder's file can be cited by its full path, and its terms are marked", async () => {
  await using tab = await start([whole("`retry` is 3 (sub/retry.ts:2).")], {
    "sub/retry.ts": FILES["retry.ts"],
  });
  await tab.set("Project folder", "sub");
  await tab.ask("retry");
  await tab.see("p .citation.supported");
  await tab.see("#cited mark");
  assertEquals(await tab.textsOf("#cited mark"), ["retry", "3"]);
});

Deno.test("a key waits for its URL, and is cleared with a word when the server changes", async () => {
  await using tab = await start();
  await using other = new ModelServer([]);
  await tab.set("API key", "dummy-key");
  await tab.set("Base URL", tab.model.url);
  await tab.see("#model-state", "2 models on offer");
  assertEquals(tab.model.heard.at(-1).headers.get("authorization"), "Bearer dummy-key");
  assertEquals(await tab.textsOf("#provider :checked"), ["custom (this URL)"]);
  await tab.set("Model", "second");
  await tab.set("Base URL", other.url);
  await tab.see("#key-state", "was cleared");
  await until(() => other.heard.length > 0);
  assertEquals([await tab.valueOf("Model"), other.heard[0].headers.get("authorization")], [
    "",
    null,
  ]);
});

Deno.test("errors advise what to do on the page", async () => {
  await using tab = await start();
  await using model = new ModelServer([refusal(404, "no such model")]);
  await tab.set("Base URL", model.url);
  await tab.ask("retry");
  await tab.see(".answer .problem", "Check the model's name");
  await tab.page.getByLabel("Provider").selectOption("custom");
  await tab.see("#model-state", "needs a base URL. Give one.");
});

Deno.test("the step limit is named as a setting", async () => {
  const files = { ...FILES, ".ibid/config.yaml": "max_steps: 1" };
  await using tab = await start([PROPOSE, "Done."], files);
  await tab.ask("retry");
  await tab.see(".answer .warning", "the setting max_steps raises it");
});

Deno.test("warnings about the settings and about a turn are shown", async () => {
  const cut = [delta({ content: "It is" }, "length")];
  await using tab = await start([cut], { ...FILES, ".ibid/config.yaml": "ignore: ['!x']" });
  await tab.see("#warnings", "Ignoring the ! patterns");
  await tab.ask("retry");
  await tab.see(".answer .warning");
});

Deno.test("the settings are two keys from the question, and the conversations one stop", async () => {
  await using tab = await start();
  for (let at = 0; at < 30; at++) await tab.ibid.json("chat", { message: `question ${at}` });
  await tab.page.reload();
  await tab.page.getByTitle("question 29").press("ArrowDown");
  assertEquals(await tab.textOf(":focus"), "question 28");
  assertEquals((await tab.textsOf("#sessions [tabindex='0']")).length, 1);
  await tab.page.getByLabel("Question", { exact: true }).press("Shift+Tab");
  await tab.page.keyboard.press("Enter");
  assertEquals(await tab.page.locator(":focus").getAttribute("id"), "base_url");
});

Deno.test("with no model, on a dark phone, passages have their headers and nothing is cut", async () => {
  const long = `def outer():\n${numberedLines(90, "    x =")}    zebra = 1\n`;
  const phone = { colorScheme: "dark", viewport: { width: 390, height: 700 } };
  await using tab = await start(undefined, { "a.py": long, "b.txt": `zebra ${HOSTILE}` }, phone);
  await tab.ask("zebra");
  await tab.see("#chat .header", "def outer");
  await tab.see("#chat figure", HOSTILE);
  assertEquals((await tab.textsOf("#chat figure")).length, 2);
  const layout = await tab.page.evaluate(() => [
    scrollY,
    document.body.scrollWidth,
    document.querySelector("#ask").getBoundingClientRect().bottom,
    getComputedStyle(document.body).backgroundColor,
  ]);
  assertEquals(layout, [0, 390, 700, "rgb(23, 24, 27)"]);
});

/** Whether any of the element shows, given every box that clips it. */
const isInView = (tab, selector) =>
  tab.page.locator(selector).first().evaluate((target) =>
    new Promise((resolve) => {
      new IntersectionObserver(([entry]) => resolve(entry.isIntersecting)).observe(target);
    })
  );

Deno.test("the end of a long turn is in view, and so is its first supporting term", async () => {
  const cited = [1, 2, 3, 4, 5].map((at) => `\`retry\` is set (a.ts:${at}-41).\n\n`).join("");
  const read = call(["read_file", { path: "a.ts" }]);
  const files = { ...FILES, "a.ts": `${numberedLines(40)}retry = 3\n` };
  await using tab = await start([read, PROPOSE, whole("More.\n\n".repeat(30) + cited)], files);
  await tab.ask("retry");
  await tab.see("#cited mark");
  assertEquals([await isInView(tab, ".patch .state"), await isInView(tab, "#cited mark")], [
    true,
    true,
  ]);
});
