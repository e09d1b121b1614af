// The replies marked "real" are those of granite-3.3-2b-instruct, with the names changed to fit these files.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Random, Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";
import { intentOf, needsTools, parseTask } from "./task.ts";

const APP = `import logging

MAX_RETRIES = 3


class Shop:
    defaults = {
        "CART_DAYS": 31,
        "MAX_ITEMS": 1_000,
        "CURRENCY": "EUR",
    }

    def make_logger(self):
        """Makes the shop's logger.

        In debug mode, its level is DEBUG
        unless one is set.
        """
        logger = logging.getLogger(self.name)

        if self.debug and not logger.level:
            logger.setLevel(logging.DEBUG)

        logger.addHandler(self.handler)
        return logger

    def may_retry(self, attempt):
        return attempt < MAX_RETRIES
`;
const TEXT = `package text

var missingBody = []byte("404 page not found")

// lastByte gives the end of a string.
func lastByte(text string) byte {
\tif text == "" {
\t\tpanic("empty")
\t}
\treturn text[len(text)-1]
}

func (w *Word) SetStem(stem string) {
\tw.Stem = stem
}
`;
const FILES = {
  "shop.py": APP,
  "text.go": TEXT,
  "README.md": "Carts last 31 days by default. lastByte gives the end.\n",
  "tests/test_shop.py": "def test_cart_days():\n    assert cart_days() == 31\n",
};
const SMALL = { provider: "llamacpp", model: "tiny" };
const fenced = (code) => `\`\`\`python\n${code}\n\`\`\``;
const approve = () => Promise.resolve({ approved: true });

async function edit(task, script, files = FILES, settings = {}) {
  using repo = new Repo(files);
  await using server = new ModelServer(script);
  const ask = talk(repo, server, { ...SMALL, ...settings });
  const turn = await ask(task, { approve, mustEdit: true });
  const after = Object.fromEntries(Object.keys(files).map((path) => [path, repo.read(path)]));
  return { ...turn, after, server };
}

const LEVEL = "In make_logger, set the level to INFO instead of DEBUG.";
const LOGGER = `def make_logger(self):
    logger = logging.getLogger(self.name)

    if self.debug and not logger.level:
        logger.setLevel(logging.INFO)

    logger.addHandler(self.handler)
    return logger`;
const WITH_INFO = APP.replace("logging.DEBUG", "logging.INFO");

Deno.test("a rewrite is taken in each form that models write", async () => {
  const lines = LOGGER.split("\n");
  const replies = {
    "real": fenced(LOGGER.replace("INFO)", "INFO)  # Changed DEBUG to INFO")),
    "no fence": LOGGER,
    "prose": `Here is the updated code:\n\n${LOGGER}\n\nThis sets the level to INFO.`,
    "the old code first": `${fenced(LOGGER.replace("INFO", "DEBUG"))}\nbecomes\n${fenced(LOGGER)}`,
    "line numbers": fenced(lines.map((text, at) => `${at + 13}| ${text}`).join("\n")),
    "the changed line": fenced("logger.setLevel(logging.INFO)"),
    "an ellipsis": fenced(
      [lines[0], "    # ... rest unchanged", lines[3], lines[4], "    ..."].join("\n"),
    ),
    "a diff":
      "```diff\n-    logger.setLevel(logging.DEBUG)\n+    logger.setLevel(logging.INFO)\n```",
    "chatter": `Sure, here is the code with \`INFO\` set\n${LOGGER}\nI hope this helps`,
    "an example": fenced(`${LOGGER}\n\nprint(shop.make_logger())`),
    "the old line first": `${fenced("logger.setLevel(logging.DEBUG)")}\nis to be changed to\n${
      fenced("logger.setLevel(logging.INFO)")
    }`,
    "tabs": fenced(LOGGER.replaceAll("    ", "\t")),
    "its class": fenced(`import logging\n\nclass Shop:\n${LOGGER.replace(/^(?=.)/gm, "    ")}`),
    "CRLF": fenced(LOGGER).replaceAll("\n", "\r\n"),
  };
  for (const [form, reply] of Object.entries(replies)) {
    const { after, server } = await edit(LEVEL, [reply]);
    assertEquals(after, { ...FILES, "shop.py": WITH_INFO }, form);
    assertEquals(server.requests.map((body) => "tools" in body), [false], form);
  }
});

Deno.test("a file keeps its line endings and its byte-order mark", async () => {
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const { after } = await edit(LEVEL, [fenced(LOGGER)], { "shop.py": saved(APP) });
  assertEquals(after["shop.py"], saved(WITH_INFO));
});

Deno.test("the place is a definition in the code, and not its use, its docs or its tests", async () => {
  const places = {
    "Make carts last 14 days by default instead of 31.": '"CART_DAYS": 31,',
    "Allow 5 retries.": "MAX_RETRIES = 3",
    "lastByte should return 0 for an empty string.": "// lastByte gives the end of a string.\nfunc",
  };
  for (const [task, start] of Object.entries(places)) {
    const { server } = await edit(task, ["ok"]);
    assertMatch(server.text(0), RegExp(`\`\`\`\\w+\n${RegExp.escape(start)}`));
  }
});

Deno.test("a new value goes where the old one is set, and not where it is read or mentioned", async () => {
  const cases = [
    [
      'Change the default view engine to "pug".',
      "function render() {\n  const engine = engines[app.get('view engine')];\n}\n",
      "app.set('view engine', 'ejs');",
    ],
    [
      "Change the worker count to 8.",
      "function start() {\n  const workerCount = Number(config['worker count']);\n}\n",
      "config.set('worker count', 2);",
    ],
    [
      'Change the message for a blocked upload to "Too big".',
      "// Logs a blocked upload.\nfunction note(message) {\n  log(message);\n}\n",
      "const upload = { message: 'No' };",
    ],
    [
      "Make moves use status 308 by default.",
      "function move() {\n  // The text is used by default.\n  return 'Moved with status ' + status;\n}\n",
      "const moveStatus = 301;",
    ],
  ];
  for (const [task, use, setting] of cases) {
    const { server } = await edit(task, ["ok"], { "use.js": use, "setup.js": `${setting}\n` });
    assertStringIncludes(server.text(0), setting);
  }
});

Deno.test("a new number is not written into a message, and the 8 of utf-8 is no number", async () => {
  const files = { "move.py": 'def move(status):\n    return "Moved " + status\n' };
  const reply = fenced('def move(status):\n    return "Moved 308 " + status');
  const { after, server } = await edit("Make move use status 308 by default.", [reply], files);
  assertEquals(after, files);
  assertMatch(server.text(-1), /into a string/);
  assertEquals(parseTask("Fall back to utf-8, and to -1 after that.").values, ["1"]);
});

Deno.test("an added entry gets its comma, and a new method follows its neighbour", async () => {
  const entry = APP.replace("1_000,\n", '1_000,\n        "MAX_COUPONS": 100,\n');
  for (const reply of ['"MAX_ITEMS": 1_000,\n"MAX_COUPONS": 100', '"MAX_COUPONS": 100,']) {
    const { after } = await edit("Add MAX_COUPONS of 100, after MAX_ITEMS.", [fenced(reply)]);
    assertEquals(after["shop.py"], entry);
  }
  const method = '// HasStem tells.\nfunc (w *Word) HasStem() bool {\n    return w.Stem != ""\n}';
  const { after } = await edit("Add a method HasStem on *Word.", [
    fenced(`package text\n\n${method}`),
  ]);
  assertEquals(after["text.go"], `${TEXT}\n${method.replace("    ", "\t")}\n`);
});

Deno.test("damage is not written, and the model is asked once more with the reason", async () => {
  const LAST = "lastByte should return 0 for an empty string instead of panicking.";
  const cases = [
    [LEVEL, "ok", /not a whole rewrite/],
    [LEVEL, fenced(LOGGER.replace("    logger.addHandler(self.handler)\n", "")), /addHandler/],
    [LEVEL, fenced(LOGGER.replace("INFO)", "INFO")), /not balanced/],
    [LEVEL, fenced(LOGGER.replace("        logger.set", "    logger.set")), /indentation/],
    [LEVEL, fenced(LOGGER.replace("logging.INFO", "self.info_level")), /does not exist/],
    [
      LAST,
      fenced(
        'func lastByte(text string) byte {\n\tif text == "" {\n\t\treturn 0\n\treturn text[len(text)-1]\n}',
      ),
      /not balanced/,
    ],
    [
      LEVEL,
      fenced(LOGGER.replace("and not", "or not").replace("(self.name)", "(self.handler)")),
      /does not mention/,
    ],
    [LEVEL, fenced(`${LOGGER}\n\nsetup()`), /outside make_logger/],
    [
      "Add the opposite of may_retry.",
      fenced("def may_retry(self, attempt):\n    return attempt > MAX_RETRIES"),
      /adds nothing/,
    ],
    ["Allow 5 retries.", "Set MAX_RETRIES = 5", /not a whole rewrite/],
    ["Allow 5 retries.", fenced("MAX_RETRIES = 4"), /does not have 5/],
    ["Allow 5 retries.", fenced("# Allow 5 retries\nMAX_RETRIES = 3"), /left the code as it was/],
    ["Allow 5 retries.", [delta({ content: "```\nMAX_RETRIES = 5" }, "length")], /not a whole/],
  ];
  for (const [task, reply, reason] of cases) {
    const { after, server, warnings } = await edit(task, [reply]);
    assertEquals(after, FILES, `${reason}`);
    assertMatch(server.text(-1), reason);
    assert(warnings.includes("No file was changed."));
  }
  const { after, server } = await edit(LEVEL, ["ok", fenced(LOGGER)]);
  assertEquals([after["shop.py"], server.requests.length], [WITH_INFO, 2]);
});

Deno.test("a place that comes back unchanged gives way to the next", async () => {
  const files = { "a.py": "read_timeout = 5\n", "b.py": "read_timeout = 5\n" };
  const script = [fenced("read_timeout = 5"), fenced("read_timeout = 9")];
  const { after } = await edit("Set the read timeout to 9.", script, files);
  assertEquals(after, { ...files, "b.py": "read_timeout = 9\n" });
});

Deno.test("a reply is not read past its code, nor without end", async () => {
  const open = (text) => () => {
    const start = (out) =>
      out.enqueue(
        new TextEncoder().encode(`data: ${JSON.stringify(delta({ content: text }))}\n\n`),
      );
    const response = new Response(new ReadableStream({ start }));
    return Object.assign(response, { clone: () => response });
  };
  const explained = await edit(LEVEL, [open(`${fenced(LOGGER)}\n\nThis code now sets the`)]);
  assertEquals(explained.after["shop.py"], WITH_INFO);
  assertEquals((await edit(LEVEL, [open("pass\n".repeat(999))])).after, FILES);
});

Deno.test("no reply changes a line outside its place, whatever it holds", async () => {
  const random = new Random(31);
  const pieces = [...LOGGER.split("\n"), ...APP.split("\n"), "...", "```", "}", "12| x", "Sure!"];
  const [head, tail] = [APP.indexOf("    def make"), APP.indexOf("\n    def may")];
  let written = 0;
  for (let round = 0; round < 40; round++) {
    const lines = LOGGER.split("\n").flatMap((text) =>
      random.below(5) ? text : random.many(0, 2, () => random.pick(pieces))
    );
    const text = (await edit(LEVEL, [lines.join("\n")], { "shop.py": APP })).after["shop.py"];
    assert(text.startsWith(APP.slice(0, head)) && text.endsWith(APP.slice(tail)), text);
    assertStringIncludes(text, "In debug mode, its level is DEBUG");
    written += Number(text !== APP);
  }
  assert(written > 3);
});

Deno.test("a rename needs no model, covers the uses, and names what it left", async () => {
  const files = { ...FILES, "use.go": "var a, lastByteCount = lastByte(b), 1\n" };
  const task =
    "Rename the function lastByte to finalByte, and update its comment and wherever it is called.";
  const { after, warnings, server } = await edit(task, [], files);
  assertEquals(after, {
    ...files,
    "text.go": TEXT.replaceAll("lastByte", "finalByte"),
    "use.go": "var a, lastByteCount = finalByte(b), 1\n",
  });
  assertMatch(warnings[0], /not renamed in README\.md:1/);
  assertEquals(server.requests, []);

  const local = await edit("In lastByte, rename the parameter text to input.", []);
  assertEquals(local.after["text.go"], TEXT.replace(/text(?=[ [)])/g, "input"));
});

Deno.test("a rename leaves what only shares the name", async () => {
  const cases = [
    [
      "Rename get to lookup",
      "def $(k):\n    return os.environ.get(k)  # get it\nx = $(1)\n",
      "get",
      "lookup",
    ],
    [
      "Rename max_size to limit",
      "$ = 5\nlib.call(max_size=$, b=cfg['max_size'])\n",
      "max_size",
      "limit",
    ],
    [
      "Rename the parameter size of grow to length",
      "def grow(self, $):\n    self.size = $\n",
      "size",
      "length",
    ],
  ];
  for (const [task, text, from, to] of cases) {
    const { after } = await edit(task, [], { "a.py": text.replaceAll("$", from) });
    assertEquals(after["a.py"], text.replaceAll("$", to));
  }
  const files = { "a.py": "def echo(x):\n    pass\n", "b.py": "from a import echo\necho(1)\n" };
  assertEquals(
    (await edit("Rename echo to emit", [], files)).after["b.py"],
    "from a import emit\nemit(1)\n",
  );
  for (
    const task of [
      "Rename echo to something clearer",
      "Rename echo to emit and make it return 1",
      "Do not rename echo to emit",
    ]
  ) {
    assertEquals((await edit(task, ["No."], files)).after, files, task);
  }
});

Deno.test("a string gets the task's own words, and a last entry stands without its bracket", async () => {
  const mixed = fenced('var missingBody = []byte("not found page")'); // real
  const { after } = await edit('Change the body of a 404 to "not found".', [mixed]);
  assertEquals(after["text.go"], TEXT.replace("404 page not", "not"));

  const dialer = "var Dialer = &Options{\n\tProxy: nil,\n\tTimeout: 45,\n}\n";
  const withHead = fenced("var Dialer = &Options{\n\tTimeout: 20,\n}"); // real
  const last = await edit("Make the timeout 20 instead of 45.", [withHead], { "a.go": dialer });
  assertEquals(last.after["a.go"], dialer.replace("45", "20"));
});

Deno.test("one value for another needs no word of the task", async () => {
  const { after } = await edit("Double MAX_RETRIES.", [fenced("MAX_RETRIES = 6")]);
  assertEquals(after["shop.py"], APP.replace("= 3", "= 6"));
});

Deno.test("a follow-up and a reason for declining are about the same place", async () => {
  using repo = new Repo({ ...FILES, "b.py": "def make(x):\n    return 3\n" });
  await using server = new ModelServer([5, 7, 10].map((value) => fenced(`MAX_RETRIES = ${value}`)));
  const ask = talk(repo, server, SMALL);
  const decisions = [{ approved: false, reason: "use 7" }, { approved: true }];
  await ask("Allow 5 retries.", { approve: () => Promise.resolve(decisions.shift()) });
  assertMatch(server.text(1), /use 7/);
  await ask("No, make it 10", { approve });
  assertMatch(server.text(2), /MAX_RETRIES = 7/);
  assertEquals(repo.read("shop.py"), APP.replace("= 3", "= 10"));
});

Deno.test("a credential in the place is not sent, and stays in the file", async () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const code = `def connect_hub():\n    token = "${token}"\n    return Hub(token, timeout=5)\n`;
  const reply = (body) => body.messages[0].content.match(/```[^]*```/)[0].replace("=5", "=9");
  const { after, server } = await edit("connect_hub should use a timeout of 9.", [reply], {
    "hub.py": code,
  });
  assertEquals([after["hub.py"], server.text(0).includes(token)], [
    code.replace("=5", "=9"),
    false,
  ]);
});

Deno.test("a turn that may not write gets a patch", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([fenced(LOGGER)]);
  const { patches } = await talk(repo, server, SMALL)(LEVEL);
  assertMatch(patches[0].diff, /^\+ {12}logger.setLevel\(logging.INFO\)$/m);
  assertEquals([patches[0].applied, repo.read("shop.py")], [false, APP]);
});

Deno.test("a new file goes to the tools", async () => {
  const write = call(["write_file", { path: "notes.md", content: "Carts\n" }]);
  const { patches } = await edit("Create notes.md with a line on carts.", [write, "Done."]);
  assertEquals(patches.map(({ path, applied }) => [path, applied]), [["notes.md", true]]);
});

const run = (repo, server, ...args) =>
  ibid(repo, [...args, "--base-url", server.url], {
    allow: ALL,
    env: { PATH: Deno.env.get("PATH") },
  });

Deno.test("a failed check has the place rewritten, and undo takes both changes back", async () => {
  using repo = new Repo({
    ...FILES,
    "check.sh": "grep -q 'S = 5$' shop.py || ! echo not a number\n",
  });
  await using server = new ModelServer([fenced('MAX_RETRIES = "5"'), fenced("MAX_RETRIES = 5")]);
  const flags = ["--yes", "--model", "tiny-1b", "--check", "sh check.sh"];
  const { code } = await run(repo, server, "edit", "Allow 5 retries.", ...flags);
  assertEquals([code, repo.read("shop.py")], [0, APP.replace("= 3", "= 5")]);
  assertStringIncludes(server.text(1), "not a number");
  await run(repo, server, "undo");
  assertEquals(repo.read("shop.py"), APP);
});

Deno.test("any model that only describes a change is asked for it once, and then edit fails", async () => {
  using repo = new Repo(FILES);
  const described = "Set MAX_RETRIES to 5.";
  await using idle = new ModelServer([described]);
  const { code, out } = await run(repo, idle, "edit", "Allow 5 retries.", "--yes");
  assertEquals([code, out.split("\n")[0], idle.requests.length], [1, "No file was changed.", 2]);
  assertEquals((await run(repo, idle, "edit", "How many retries are there?", "--yes")).code, 0);

  const change = call(["edit_file", { path: "shop.py", old: "S = 3", new: "S = 5" }]);
  await using willing = new ModelServer([described, change, "Done."]);
  assertEquals((await run(repo, willing, "edit", "Allow 5 retries.", "--yes")).code, 0);
  assertStringIncludes(repo.read("shop.py"), "MAX_RETRIES = 5");
});

Deno.test("a request's words tell a change from a question and a command", () => {
  const intents = {
    "Could you raise the limit to 5?": "change",
    "In a.py, drop the sleep.": "change",
    "parse should accept tabs": "change",
    "Why does it fail? Fix that.": "change",
    "Run the tests and fix what fails.": "change",
    "Run the tests.": "command",
    "How should I set the limit?": "question",
    "Explain how to add a tool.": "question",
    "set_cookie": "question",
    "Don't change anything, just explain why total should return 0": "question",
    "In a.py, what should total return": "question",
    "Find where we use MAX_SIZE instead of a literal": "question",
    "Return type of total": "question",
    "Format the total with two decimals instead of one": "change",
    "Format the code": "command",
  };
  for (const [request, intent] of Object.entries(intents)) {
    assertEquals(intentOf(request), intent, request);
  }
  assertEquals(["Add a test for parse.", "Delete old.py", "Add a retry to a.py."].map(needsTools), [
    true,
    true,
    false,
  ]);
});
