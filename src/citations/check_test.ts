import { assertEquals, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { checkCitations } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";
import { quantitiesIn } from "./quantities.ts";

const FILES = {
  "limits.py": "MAX_BODY = 32 << 20\n",
  "server.py": [
    "def listen(address=None):",
    "    if not address:",
    '        address = ":8080"',
    "    timeout = timedelta(days=31)",
    "    if size > MAX_BODY:",
    '        raise ValueError("request body "',
    '                         "is too large")',
    "    return HTTPStatus.SEE_OTHER",
    "",
  ].join("\n"),
  "sizes.py": "TRAILERS = 1024 * 16\n",
  "other.txt": numberedLines(9),
};

/** The turn in which the model reads server.py, and then says each of `answers`. */
async function turnWith(answers, question = "unmatched") {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(["read_file", { path: "server.py" }]), ...answers]);
  const turn = await talk(repo, server)(question);
  return { ...turn, lastRequest: server.text(-1) };
}

const verdicts = ({ references }) =>
  references.map(({ support, lacking }) => [support, ...lacking].join(" ")).join("; ");

Deno.test("a claim is supported by what a careful reader would accept", async (t) => {
  const claims = {
    "a number in a string": "It listens on port 8080 (server.py:3).",
    "a port in backticks": "In server.py:3 it falls back to `:8080`.",
    "the enclosing function's name": "`listen` uses 8080 (server.py:3).",
    "another unit": "It lasts 2,678,400 seconds (server.py:4).",
    "a constant's value from another file": "The limit is 32 MiB (server.py:5).",
    "a message that is wrapped": 'It says "request body is too large" (server.py:6-7).',
    "a status by its name": "It answers 303 (server.py:8).",
    "a name that is denied": "It raises `ValueError`, not `TypeError` (server.py:6).",
    "a citation after the full stop":
      "It listens on 8080. (server.py:3) It is 31 days. (server.py:4)",
    "Chinese prose": "默认端口是8080（server.py:3）。",
    "a table row": "| Port | Where |\n|---|---|\n| 8080 | server.py:3 |",
    "a quoted block":
      'See server.py:2-3:\n\n```py\nif not address:  # none\n  address = ":8080"\n```',
  };
  for (const [name, claim] of Object.entries(claims)) {
    await t.step(name, async () => {
      assertMatch(verdicts(await turnWith([claim])), /^supported(; supported)?$/);
    });
  }
});

Deno.test("a claim is unsupported only if a mismatch is found", async (t) => {
  const claims = {
    "It listens on port 3000 (server.py:1-4).": "unsupported 3000",
    "It lasts 31 hours (server.py:4).": "unsupported 31 hours",
    "It raises `TypeError` (server.py:6).": "unsupported TypeError",
    "It raises TypeError (server.py:6).": "unchecked TypeError",
    'It says "body is too small" (server.py:6-7).': "unsupported body is too small",
    "It listens on 8080 (server.py:4).": "unsupported 8080",
    "默认端口是3000（server.py:3）。": "unsupported 3000",
    "- 8080 (server.py:3)\n- 8080 (server.py:8)": "supported; unsupported 8080",
    "It is 3000. `address` gets that (server.py:3).": "unchecked",
    'See server.py:3:\n```py\naddress = ":80"\n```': 'unsupported address = ":80"',
    "It has a fallback (server.py:3).": "unchecked",
    "It is 3000 (other.txt:1).": "unchecked",
  };
  for (const [claim, expected] of Object.entries(claims)) {
    await t.step(claim, async () => assertEquals(verdicts(await turnWith([claim])), expected));
  }
});

Deno.test("the repair names what is lacking, and the lines that have it", async () => {
  const turn = await turnWith(["It is 8080 (server.py:8).", "It is 8080 (server.py:3)."]);
  assertStringIncludes(turn.lastRequest, "server.py:8: these lines lack 8080; see line 3");
  assertStringIncludes(turn.lastRequest, 'server.py:3: address = ":8080"');
  assertEquals(verdicts(turn), "supported");
});

Deno.test("a repair that is worse than the first answer is dropped", async () => {
  const first = "It listens on port 3000 by default, as the code shows (server.py:3).";
  for (
    const second of ["I apologise.", "Sorry: server.py:3", "1 (server.py:3), 2 (server.py:4)."]
  ) {
    assertEquals((await turnWith([first, second])).answer, first);
  }
});

Deno.test("an answer that cites nothing gets a suggested line and a warning, and is not supported", async () => {
  const { references, warnings } = await turnWith(
    ["The default address is 8080."],
    "which address?",
  );
  assertEquals(warnings, ["This answer cites no code."]);
  assertEquals(
    (await turnWith(["It is 8080. It waits 31 days (server.py:4)."])).references.length,
    1,
  );
  assertEquals(references.map(({ origin, support }) => [origin, support]), [["ibid", "unchecked"]]);
  assertEquals(references[0].quotes, [{ line: 3, text: '        address = ":8080"' }]);
  assertEquals((await turnWith(["The default address is 3000."])).references, []);
});

Deno.test("a line reference with no file is reported", async () => {
  assertMatch((await turnWith(["It is set on line 40."])).warnings.join(), /"line 40"/);
});

Deno.test("a line that is dedented after it was shown is unread", async () => {
  using repo = new Repo(FILES);
  const answer = () => {
    repo.write({ "server.py": FILES["server.py"].replace("    return", "return") });
    return "server.py:8";
  };
  await using server = new ModelServer([call(["read_file", { path: "server.py" }]), answer]);
  assertEquals((await talk(repo, server)()).references[0].status, "unread");
});

Deno.test("what was shown still counts after --resume, if it is unchanged", async () => {
  using repo = new Repo(FILES);
  const read = call(["read_file", { path: "server.py" }]);
  await using server = new ModelServer([
    read,
    "Read.",
    "It is 8080 (server.py:3).",
    "See server.py:4.",
  ]);
  const ask = (...flags) =>
    ibid(
      repo,
      ["ask", "four quite unmatched words", "--json", "--base-url", server.url, ...flags],
      { allow: ALL },
    );
  await ask();
  const { json } = await ask("--resume");
  assertEquals([json.steps, json.references[0].status], [1, "verified"]);
  repo.write({ "server.py": FILES["server.py"].replace("31", "32") });
  assertEquals((await ask("--resume")).json.references[0].status, "unread");
});

Deno.test("--strict exits with 3 for every failed citation, and --pedantic an uncited answer too", async () => {
  using repo = new Repo(FILES);
  const exitOf = async (answer, flag) => {
    await using server = new ModelServer([answer]);
    const args = ["ask", "listen address", "--base-url", server.url, flag];
    return (await ibid(repo, args, { allow: ALL })).code;
  };
  assertEquals(await exitOf("It is 3000 (server.py:3).", "--pedantic"), 3);
  assertEquals(await exitOf("It is 3000 (server.py:3).", "--strict"), 3);
  assertEquals(await exitOf("The address is 8080.", "--strict"), 0);
  assertEquals(await exitOf("The address is 8080.", "--pedantic"), 3);
  assertEquals(await exitOf("It is 8080 (server.py:3).", "--pedantic"), 0);
});

Deno.test("what a tool reported outside the code is neither failed nor supported", async () => {
  using repo = new Repo({ ...FILES, "notes_2019.txt": "" });
  const calls = call(["read_file", { path: "server.py" }], ["read_file", {
    path: "notes_2019.txt",
  }]);
  await using server = new ModelServer([
    calls,
    'The notes are "empty", and it uses 8080 (server.py:3).',
  ]);
  assertEquals(verdicts(await talk(repo, server)()), "unchecked empty");
});

Deno.test("the base of a power is no factor", () => {
  const valuesIn = (line) => quantitiesIn(line).map(({ value }) => value);
  assertEquals(valuesIn("sleep(250 * 2 ** attempt)"), [250, 2]);
  assertEquals(valuesIn("sleep(250 * 2 ** 3)").at(-1), 2000);
});

Deno.test("a number of bytes is the whole product, and not a factor", async () => {
  const verdictOn = async (size) =>
    verdicts(await turnWith([`It is ${size} (sizes.py:1).`], "trailers?"));
  assertEquals(await verdictOn("1024 bytes"), "unsupported 1024 bytes");
  assertEquals(await verdictOn("16 KiB"), "supported");
});

Deno.test("a sentence too long to judge gives a warning", async () => {
  const { warnings } = await turnWith([`${"word ".repeat(1001)}8080 (server.py:3).`]);
  assertMatch(warnings.join(), /over 1000 words/);
});

Deno.test("a true explanation costs no second request, even with a line that names no file", async () => {
  const { steps } = await turnWith([
    "Line 40 aside,\n\n`listen` plays the part of Nginx (server.py:1-3).",
  ]);
  assertEquals(steps, 2);
});

Deno.test("a check stops when it is interrupted", async () => {
  using repo = new Repo(FILES);
  const index = openIndex(repo.root);
  await index.ready();
  const text = "`listen` uses 8080 (server.py:3).\n".repeat(30_000);
  await assertRejects(() => checkCitations(text, { index, signal: AbortSignal.abort() }));
});
