/** The web page in headless Chromium. */
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { numberedLines, Repo, until } from "../fixtures.ts";
import { call, delta, hang, ModelServer, refusal, say, stream } from "../model_server.ts";
import { ALL, ibid, serve } from "../run.ts";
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
  const served = await serve(repo, script ? ["--base-url", model.url] : []);
  const server = stack.use(new AsyncDisposableStack());
  server.use(served);
  const tab = stack.use(await visit(served.url, options));
  const all = stack.move();
  const kill = () => server.disposeAsync();
  return {
    ...tab,
    repo,
    model,
    ibid: served,
    kill,
    [Symbol.asyncDispose]: () => all.disposeAsync(),
  };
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
    else await tab.page.keyboard.press("Escape");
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

Deno.test("the five verdicts are told apart, and a failed one says why", async () => {
  const answer = [
    "`retry` is 3 (retry.ts:2).",
    "Look at the top of it for more on this (retry.ts:1).",
    "`retry` is 99 (retry.ts:2).",
    "See far.txt:2.",
    "See gone.ts:1.",
  ].join("\n\n");
  await using tab = await start([answer]);
  await tab.ask("retry");
  await tab.see(".sources .citation");
  assertEquals(await tab.textsOf("p .citation small"), [
    "✓",
    "unchecked",
    "✗ unsupported",
    "? unread",
    "✗ missing",
  ]);
  assertMatch(await tab.textOf(".sources > div"), /another value than 99\s+2\s*export const retry/);
  await tab.see(".sources [open]", "5 citations: 1 supported, 1 unchecked, 3 failed");
});

Deno.test("a long answer shows its failed and unchecked citations with their code, and the likely line opens", async () => {
  const files = { "a.ts": `${numberedLines(40)}const retryDelay = backoffBase * 2;\n` };
  const unchecked = [1, 2, 3, 4, 5].map((line) => `See a.ts:${line}.\n\n`).join("");
  const misplaced = "`retryDelay` comes from `backoffBase` (a.ts:9).";
  const read = call(["read_file", { path: "a.ts" }]);
  await using tab = await start([read, whole(unchecked + misplaced)], files);
  await tab.ask("retry");
  await tab.see(".sources", "6 citations: 5 unchecked, 1 failed");
  assertEquals((await tab.textsOf(".sources .citation:visible"))[0], "a.ts:9✗ unsupported");
  assertMatch(await tab.textOf(".sources"), /a.ts:5\s*unchecked\s+5\s*line 5/);
  await tab.page.getByRole("button", { name: "Open line 41" }).click();
  await tab.see("#cited .cited mark", "backoffBase");
});

Deno.test("an answer that cites nothing has one warning, and suggested lines that are not marked as supported", async () => {
  const files = { "wait.ts": "// retry\nconst retryDelay = 250;\n" };
  await using tab = await start(["`retryDelay` is 250."], files);
  await tab.ask("retry");
  await tab.see(".sources", "These lines match it");
  assertEquals(await tab.textsOf(".citation small"), ["matches the answer"]);
  assertEquals(await tab.textsOf(".answer .warning"), ["This answer cites no code."]);
});

Deno.test("a sub-folder's turn has one patch, which applies where the page says", async () => {
  const edit = (path) => ["propose_patch", { path, old: "old", new: "new" }];
  const files = { "my sub/b": "old\n", "my sub/é.txt": "old\n" };
  await using tab = await start([call(edit("b"), edit("é.txt")), "Done."], files);
  tab.repo.git("init");
  await tab.set("Project folder", "my sub ");
  await tab.ask("change it");
  assertStringIncludes(await tab.textOf(".patch .state"), `git apply in ${tab.repo.root}. `);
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
  // The earlier range stays until this one has loaded, and has a "Read on" of its own.
  await tab.see("#cited figcaption", "app.py:1-1500");
  await tab.page.getByText("Read on").click();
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
  assertEquals(await tab.textsOf("#provider :checked"), ["custom"]);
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
  await tab.set("Base URL", "");
  await tab.see("#model-state", "With no model");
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

Deno.test("with no model, on a dark phone, excerpts have their headers and nothing is cut", async () => {
  const long = `def outer():\n${numberedLines(90, "    x =")}    zebra = 1\n`;
  const phone = { colorScheme: "dark", viewport: { width: 390, height: 700 } };
  await using tab = await start(undefined, { "a.py": long, "b.txt": `zebra ${HOSTILE}` }, phone);
  await tab.ask("zebra");
  await tab.see("#chat figure", "def outer");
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

Deno.test("an excerpt's path opens its lines, and the file can be read to both ends", async () => {
  const files = { "a.txt": `${numberedLines(80)}zebra\n${numberedLines(80, "after")}` };
  await using tab = await start(undefined, files);
  await tab.ask("zebra");
  await tab.page.locator("#chat").getByRole("button", { name: "a.txt:" }).click();
  await tab.see("#cited .cited", "zebra");
  for (const name of ["Show earlier lines", "Read on"]) {
    const button = tab.page.getByRole("button", { name });
    await button.click();
    await button.waitFor({ state: "hidden" });
  }
  assertEquals(await tab.textsOf("#cited i"), Array.from({ length: 161 }, (_, at) => `${at + 1}`));
});

Deno.test("a search hit and a link to a file open in Source, and a cell can break a line", async () => {
  await using tab = await start(["| File | Holds |\n|-|-|\n| [the list](far.txt) | one<br>two |"]);
  await tab.ask("retry");
  await tab.page.locator("#hits").getByRole("button", { name: "retry.ts:1-2" }).click();
  await tab.see("#cited .cited", "export const retry");
  await tab.page.getByRole("button", { name: "the list" }).click();
  await tab.see("#cited figcaption", "far.txt");
  assertEquals((await tab.textOf("td:last-child")).trim(), "one\ntwo");
});

Deno.test("a table with citations is whole on a phone and on a laptop", async () => {
  const path = "src/application/configuration/default_settings.py";
  const cells = ["`SESSION_COOKIE_PARTITIONED`", `${path}:1`, "Keeps a jar for each site", "False"];
  const tableOf = (row) =>
    [row.map(() => "Title"), row.map(() => "-"), row]
      .map((one) => `| ${one.join(" | ")} |`).join("\n");
  const answer = [cells.slice(0, 2), cells, [...cells, ...cells]].map(tableOf).join("\n\n");
  await using tab = await start([whole(answer)], {
    [path]: "SESSION_COOKIE_PARTITIONED = False\n",
  });
  await tab.ask("cookie");
  await tab.see("td .citation");
  assertEquals(await tab.textsOf("td .citation"), new Array(4).fill(`${path}:1✓`));
  for (const width of [390, 1280]) {
    await tab.page.setViewportSize({ width, height: 800 });
    const unreadable = await tab.page.locator("td").evaluateAll((all) =>
      all.filter((cell) => {
        const { right, width } = cell.getBoundingClientRect();
        return width < 60 || right > cell.closest(".table").getBoundingClientRect().right + 1;
      }).map((cell) => cell.textContent)
    );
    assertEquals(unreadable, [], `at ${width} px`);
  }
});

Deno.test("a second patch says what it is against, and applies if that advice is followed", async () => {
  const next = call(["propose_patch", { path: "retry.ts", old: "// ", new: "// Note: " }]);
  await using tab = await start([PROPOSE, "Done.", next, "Done."]);
  for (const [turn, question] of ["raise it", "add a note"].entries()) {
    await tab.ask(question);
    const patch = tab.page.locator(".patch").nth(turn);
    assertMatch(await patch.innerText(), /against the files on disk.*apply it before you ask/);
    tab.repo.write({ "../ibid.patch": await patch.locator("pre").textContent() });
    tab.repo.git("apply", "../ibid.patch");
  }
  assertMatch(tab.repo.read("retry.ts"), /Note: [^]*retry = 4/);
});

Deno.test("one row is called custom, and choosing it keeps the URL, the key and the model", async () => {
  await using tab = await start(["Fine."]);
  const typed = { "Base URL": tab.model.url, "API key": "dummy-key", "Model": "second" };
  for (const [label, value] of Object.entries(typed)) await tab.set(label, value);
  await tab.page.getByLabel("Provider").selectOption("custom");
  assertEquals(await Promise.all(Object.keys(typed).map(tab.valueOf)), Object.values(typed));
  assertEquals((await tab.textsOf("option")).filter((row) => row.includes("custom")), ["custom"]);
});

Deno.test("what is typed after Stop replaces the old question", async () => {
  await using tab = await start([slow("So far").step]);
  await tab.ask("old");
  await tab.see(".answer", "So far");
  await tab.page.getByRole("button", { name: "Stop" }).click();
  await tab.page.keyboard.type("new");
  assertEquals(await tab.valueOf("Question"), "new");
});

Deno.test("Escape in a settings field leaves the answer running", async () => {
  const reply = slow("So far");
  await using tab = await start([reply.step]);
  await tab.ask("retry");
  await tab.see(".answer", "So far");
  for (const label of ["Provider", "Base URL"]) await tab.page.getByLabel(label).press("Escape");
  assertEquals(await tab.textsOf(".answer[aria-busy=false]"), []);
  reply.finish("The end.");
  await tab.see(".answer[aria-busy=false]", "The end.");
});

Deno.test("Tab leaves the conversations in either direction, from any row", async () => {
  await using tab = await start();
  for (const message of ["one", "two", "three"]) await tab.ibid.json("chat", { message });
  await tab.page.reload();
  for (const [key, next] of [["Tab", "chat"], ["Shift+Tab", "new"]]) {
    await tab.page.getByTitle("three").press("ArrowDown");
    await tab.page.keyboard.press(key);
    assertEquals(await tab.page.locator(":focus").getAttribute("id"), next);
  }
});

Deno.test("a row of the conversations keeps the focus when an answer ends", async () => {
  const reply = slow("So far");
  await using tab = await start([reply.step]);
  await tab.ask("retry");
  await tab.see(".answer", "So far");
  await tab.page.locator("#sessions .running").focus();
  reply.finish("The end.");
  await tab.see("#sessions :focus:not(.running)");
});

Deno.test("the models of a slow server are dropped once the URL has changed", async () => {
  await using tab = await start();
  const mayAnswer = Promise.withResolvers();
  await using late = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async () => {
    await mayAnswer.promise;
    return Response.json({ data: [{ id: "late" }] });
  });
  await tab.set("Base URL", `http://127.0.0.1:${late.addr.port}/v1`);
  await tab.set("Base URL", tab.model.url);
  await tab.see("#model-state", "2 models on offer");
  const answered = tab.page.waitForEvent("requestfinished");
  mayAnswer.resolve();
  await answered;
  await tab.page.waitForTimeout(200); // Nothing on the page tells that a list was dropped.
  const listed = tab.page.locator("#models option");
  assertEquals(await listed.evaluateAll((all) => all.map(({ value }) => value)), [
    "first",
    "second",
  ]);
});

Deno.test("a stream that is cut keeps its last letter, but no recognisable part of the key", async () => {
  const cut = (text) =>
    stream([...say(text).slice(0, -1), { error: { code: 401, message: "no" } }]);
  await using tab = await start([cut("Half an answer is"), cut("The key is sk-dummy-se")]);
  await tab.set("API key", "sk-dummy-secret");
  for (const [turn, kept] of ["Half an answer is", "The key is"].entries()) {
    await tab.ask("retry");
    const answer = tab.page.locator(".answer[aria-busy=false]").nth(turn);
    assertEquals(await answer.locator("p").first().innerText(), kept);
  }
});

Deno.test("with no model, a weak match and an overview have the terminal's notes", async () => {
  const files = { ...FILES, "README.md": "# Shop\n\nIt sells tea.\n", "lib/a.ts": "let a;\n" };
  await using tab = await start(undefined, files);
  await tab.ask("kubernetes autoscaler retry");
  await tab.see(".answer p", "Nothing matches well. No file has kubernetes, autoscaler.");
  await tab.ask("what is this project?");
  await tab.see(".answer figure + p", "lib/");
  await tab.page.reload();
  await tab.see(".answer p", "Nothing matches well.");
  assert(!(await tab.textOf("#chat")).includes("| "));
});

Deno.test("a conversation that cannot be read is named in a warning", async () => {
  await using tab = await start(undefined, { ".ibid/sessions/a.jsonl": '{"version":99}\n' });
  await tab.see("#warnings", "needs a newer ibid");
});

Deno.test("a file's excerpts share a heading, in order, with gaps and matched words marked", async () => {
  const text = `zebra\n${numberedLines(150)}zebraCount zebras\n`;
  await using tab = await start(undefined, { "a.txt": text });
  await tab.ask("zebra @a.txt:152 @a.txt:70");
  await tab.see("#chat figure");
  assertMatch(
    (await tab.textsOf("#chat figcaption")).join("|"),
    /^a.txt:1[-\d]*,70-\d+,[-\d]*152$/,
  );
  const labels = await tab.textsOf("#chat i");
  const lines = labels.map(Number).filter(Boolean);
  assertEquals(lines, [...new Set(lines)].sort((a, b) => a - b));
  assertEquals(labels.length - lines.length, 2);
  assertEquals(await tab.textsOf("#chat mark"), ["zebra", "70", "zebraCount", "zebras"]);
  await tab.page.getByRole("button", { name: /^70-/ }).click();
  await tab.see("#cited figcaption", "a.txt:70");
});

Deno.test("an answer's changes to neighbouring lines apply together, and a follow-up knows", async () => {
  const edit = (path, old, text) => ["propose_patch", { path, old, new: text }];
  const script = [
    call(edit("a.txt", "one", "1"), edit("a.txt", "two", "2")),
    call(edit("./a.txt", "three", "3")),
    "Done.",
  ];
  await using tab = await start(script, { "a.txt": "one\ntwo\nthree\n" });
  await tab.ask("use digits");
  tab.repo.write({ "../ibid.patch": await tab.page.locator(".patch pre").textContent() });
  tab.repo.git("apply", "../ibid.patch");
  assertEquals(tab.repo.read("a.txt"), "1\n2\n3\n");
  await tab.ask("why?");
  await tab.see(".answer", "cites no code");
  assertMatch(tab.model.text(-1), /3\| 3[^]*the user has since applied it/);
});

Deno.test("a call's long arguments can be read whole", async () => {
  const text = `${"long".repeat(100)}\nthe end`;
  const propose = call(["propose_patch", { path: "b.txt", old: "", new: text }]);
  await using tab = await start([propose, "Done."]);
  await tab.ask("retry");
  await tab.see(".patch");
  await tab.page.locator("#trace summary").click();
  assertStringIncludes(await tab.textOf(".arguments"), `new: ${text}`);
  assert(
    await tab.page.locator(".arguments").evaluate((one) => one.scrollWidth <= one.clientWidth),
  );
});

Deno.test("Escape in Source returns to the citation, and leaves an answer running", async () => {
  await using tab = await start(["`retry` is 3 (retry.ts:2).", slow("So far").step]);
  await tab.ask("retry");
  await tab.see("p .citation");
  await tab.ask("why?");
  await tab.see(".answer", "So far");
  await tab.page.locator("p .citation").press("Enter");
  await tab.see("#cited:focus");
  await tab.page.keyboard.press("Tab");
  await tab.page.keyboard.press("Escape");
  await tab.see("p .citation:focus");
  assertEquals((await tab.textsOf(".answer[aria-busy=true]")).length, 1);
});

Deno.test("a silent provider is named as what the page waits for", async () => {
  await using tab = await start([() => hang()]);
  await tab.ask("retry");
  await tab.see("[role=timer]", "Waiting for the model's reply");
});

Deno.test("a second tab says which link to open, and works with that link", async () => {
  await using tab = await start();
  const second = await tab.page.context().browser().newPage();
  await second.goto(tab.page.url());
  assertMatch(await second.locator("#chat").getByRole("alert").innerText(), /link that ibid serve/);
  await second.goto(tab.ibid.url);
  await second.locator("#index-state", { hasText: "chunk" }).waitFor();
});

Deno.test("after a reload the page asks for the key, until it is entered again", async () => {
  await using tab = await start(["Fine."], FILES, { viewport: { width: 390, height: 700 } });
  await tab.page.reload();
  await tab.page.getByText("Settings and conversations").click();
  await tab.see("#index-state", "chunk");
  assertEquals(await tab.textsOf("#key-state"), [""]);
  await tab.set("API key", "dummy-key");
  for (let round = 0; round < 2; round++) {
    await tab.page.reload();
    await tab.see("#key-state", "Enter your API key again");
  }
  await tab.set("API key", "dummy-key");
  assertEquals(await tab.textsOf("#key-state"), [""]);
});

Deno.test("an empty reply is called empty", async () => {
  await using tab = await start([
    whole(""),
    whole(""),
    whole(""),
    stream([...whole(""), "[DONE]"]),
  ]);
  await tab.ask("retry");
  await tab.see(".answer .problem");
  assertMatch(await tab.textOf(".answer"), /empty repl/);
  // This time the server reports no token count.
  await tab.ask("retry");
  await tab.see("article + article .problem", "reply was empty");
  assert(!/too long|context size/.test(await tab.textOf("#chat")));
});

Deno.test("a small model's rewrite is a patch", async () => {
  const files = { "a.py": "def retry_limit():\n    return 3\n" };
  await using tab = await start(["```py\ndef retry_limit():\n    return 5\n```"], files);
  await tab.set("Model", "tiny-1b");
  await tab.ask("Change retry_limit in a.py to return 5");
  await tab.see(".answer", "The model rewrote a.py");
  assertEquals(await tab.textsOf(".patch .added"), ["+    return 5\n"]);
});

Deno.test("a terminal's failed edit, and a patch saved without its diff, are named", async () => {
  const token = `ghp_${"a1B2c3".repeat(6)}`;
  const edit = (path, old) => call(["edit_file", { path, old, new: "4" }]);
  const script = [call(["read_file", { path: "a.py" }]), edit("a.py", "= 3"), edit("far.txt", "x")];
  await using tab = await start([...script, "Done."], {
    ...FILES,
    "a.py": `TOKEN = "${token}"\nlimit = 3\n`,
  });
  await ibid(tab.repo, ["edit", "raise it", "--yes", "--base-url", tab.model.url], { allow: ALL });
  await tab.page.reload();
  await tab.page.getByTitle("raise it").click();
  await tab.see(".answer .warning", "An edit of far.txt was not made");
  await tab.see(".answer .warning", "The diff of a.py has a credential");
  assertEquals(await tab.textsOf(".patch, .problem"), []);
});

Deno.test("an external citation is shown as unchecked, as in the terminal", async () => {
  await using tab = await start();
  const text = await tab.page.evaluate(async () => {
    const { outcomeOf } = await import("/answer.js");
    const { element } = await import("/views.js");
    const place = { path: "a.ts", start_line: 1, end_line: 1, quotes: [], spans: [[0, 6]] };
    const references = [{ ...place, status: "external", support: "unchecked" }];
    return element("div", {}, outcomeOf({ answer: "a.ts:1", references })).textContent;
  });
  assertStringIncludes(text, "1 citation: 1 unchecked");
});
