import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "./testing/fixtures.ts";
import { call, hang, ModelServer } from "./testing/model_server.ts";
import { ALL, finish, ibid, start } from "./testing/run.ts";

const FILES = {
  "src/retry.ts": "export function retry() {\n  return 3;\n}\n",
  "README.md": "# Demo\n",
};

Deno.test("with read permission alone, ask and chat answer with evidence", async () => {
  using repo = new Repo(FILES);
  const asked = await ibid(repo, ["ask", "where do we retry?"]);
  assertMatch(asked.out, /^src\/retry.ts:1-3\n {2}1 │ export function retry\(\) \{\n/);
  assertStringIncludes(asked.err, "To connect one");
  const chatted = await ibid(repo, [], {
    input: "retry\r\n\r\nexit\r\ndemo\r\n",
    allow: ["--allow-read=."],
  });
  assertEquals([chatted.code, chatted.out], [0, asked.out]);
  const { json } = await ibid(repo, ["ask", "-", "--json"], { input: "retry" });
  assertEquals([json.mode, json.session, json.references[0].path], [
    "evidence",
    null,
    "src/retry.ts",
  ]);
  assert(!repo.has(".ibid"));
});

Deno.test("search and find work from another folder", async () => {
  using repo = new Repo(FILES);
  using elsewhere = new Repo();
  const json = async (...args) =>
    (await ibid(elsewhere, ["-C", repo.root, "--json", ...args])).json;
  assertEquals((await json("search", "retry demo", "-k", "1")).results.length, 1);
  const match = { path: "src/retry.ts", start_line: 2, end_line: 2, snippet: "  return 3;" };
  assertEquals(await json("find", "3"), { results: [match], warnings: [] });
  assertEquals((await ibid(elsewhere, ["search", "x"])).out, "Nothing matches in 0 files.\n");
});

Deno.test("unverified citations are marked, and fail --strict", async () => {
  using repo = new Repo({ ...FILES, "other.txt": "text\n" });
  await using server = new ModelServer([
    call(["list_files", {}]),
    "See src/retry.ts:2 and other.txt:1.",
  ]);
  const args = ["ask", "retry", "--base-url", server.url, "--strict"];
  const { code, out, err } = await ibid(repo, args, {
    allow: ["--allow-read", "--allow-net=127.0.0.1"],
  });
  assertEquals(code, 3);
  assertMatch(
    out,
    /^See src\/retry.ts:2 and other.txt:1 \[unread\].\n\n· src\/retry.ts:2 unchecked\n +2 │ return 3;\n\? other.txt:1 unread/,
  );
  assertMatch(err, /→ list_files[^]*3 steps, \d+ tokens in, 21 out/);
});

Deno.test("bad input gets a short message with its cause, and the right exit code", async () => {
  using repo = new Repo({
    "bad.yaml": "a: [",
    "fenced.yaml": "```yaml\nmax_steps: 3\n```\n",
    "typo.yaml": "max_step: 3",
    "short.yaml": "input_limit: 3",
  });
  const closed = new ModelServer([]);
  await closed[Symbol.asyncDispose]();
  const cases = [
    [["--frobnicate"], 2, "no flag --frobnicate"],
    [["serch"], 2, 'no command "serch"'],
    [["where", "is", "the", "session", "saved"], 2, "Try ibid ask"],
    [["search"], 2, "Usage: ibid search QUERY"],
    [["search", "x", "-k", "many"], 2, "-k needs a whole number"],
    [["find", "("], 2, "Invalid regular expression"],
    [["ask", " "], 2, "question is empty"],
    [["ask", "long", "--config", "short.yaml"], 2, "limit of 3 characters"],
    [["search", "x", "-C", "gone"], 2, "gone is not a folder"],
    [["search", "x", "--config", "gone.yaml"], 2, "Cannot read the settings in gone.yaml"],
    [["search", "x", "--config", "bad.yaml"], 2, "bad.yaml is not valid YAML"],
    [["search", "x", "--config", "fenced.yaml"], 2, "it has a Markdown fence"],
    [["search", "x", "--config", "typo.yaml"], 2, "Did you mean max_steps?"],
    [["search", "x", "--protocol", "smoke"], 2, "one of auto, native, text"],
    [["ask", "x", "--provider", "nope"], 2, "no provider named nope"],
    [["ask", "x", "--base-url", "http://127.0.0.2:9/v1"], 2, "--allow-net=127.0.0.2:9"],
    [["ask", "x", "--base-url", closed.url], 1, "Start the server"],
  ];
  for (const [args, expected, cause] of cases) {
    const { code, out, err } = await ibid(repo, args, {
      allow: ["--allow-read", "--allow-net=127.0.0.1"],
    });
    assertStringIncludes(err, cause);
    assertEquals([code, out, err.trim().split("\n").length <= 3], [expected, "", true], err);
  }
});

Deno.test("a command's help has its own flags, and no other command", async () => {
  using repo = new Repo({});
  const { out } = await ibid(repo, ["edit", "--help"]);
  assertMatch(out, /^Usage: ibid edit TASK[^]*--check[^]*--strict/);
  assertEquals(out.includes("--staged"), false);
});

Deno.test("a repository chooses no host, key or program, and a key alone chooses nothing", async () => {
  await using mine = new ModelServer(["mine"]);
  await using theirs = new ModelServer(["theirs"]);
  using repo = new Repo({
    ".env": `IBID_BASE_URL=${theirs.url}`,
    "config.yaml": `base_url: ${theirs.url}`,
    ".ibid/config.yaml":
      `base_url: ${theirs.url}\nproviders: {custom: {base_url: "${theirs.url}"}}`,
  });
  repo.git("init");
  repo.git("config", "core.fsmonitor", "touch marker");
  const env = {
    OPENAI_API_KEY: "dummy-key",
    OPENAI_BASE_URL: theirs.url,
    PATH: Deno.env.get("PATH"),
  };
  assertEquals(
    (await ibid(repo, ["ask", "x", "--json"], { allow: ALL, env })).json.mode,
    "evidence",
  );
  repo.write({
    "../home/.config/ibid/config.yaml": `\ufeffBase_URL: ${mine.url}\r\n\r\napi_key: my-key\r\n`,
  });
  const { json } = await ibid(repo, ["ask", "x", "--json"], { allow: ALL, env });
  assertEquals([json.answer, mine.heard[0].headers.get("authorization")], [
    "mine",
    "Bearer my-key",
  ]);
  assertEquals([theirs.heard, repo.has("marker")], [[], false]);
});

Deno.test("flags beat the environment, which beats files; a saved key stays with its server", async () => {
  await using server = new ModelServer(["ok"]);
  const saved = "base_url: http://127.0.0.1:9/v1\napi_key: my-key\nmodel: file\ntemperature: 0";
  using repo = new Repo({ "../home/.config/ibid/config.yaml": saved });
  const options = { allow: ALL, env: { IBID_MODEL: "env", IBID_BASE_URL: server.url } };
  await ibid(repo, ["ask", "x"], options);
  await ibid(repo, ["ask", "x", "--model", "flag"], options);
  assertEquals(server.requests.map(({ model, temperature }) => [model, temperature]), [["env", 0], [
    "flag",
    0,
  ]]);
  assertEquals(server.heard[0].headers.get("authorization"), null);
});

Deno.test("control codes from files, names and the model never reach the terminal", async () => {
  const hostile = "a\x1b[2Kb\rc\u202ed\x9be";
  using repo = new Repo({ [`${hostile}.ts`]: "needle", "a.ts": `needle ${hostile}` });
  await using server = new ModelServer([call([hostile, { path: hostile }]), hostile]);
  const ask = ["ask", "needle", "--base-url", server.url];
  for (
    const args of [["search", "needle"], ["find", "needle"], ask, [...ask, "--json"]]
  ) {
    const { out, err } = await ibid(repo, args, { allow: ALL });
    assertStringIncludes(out, "a\\u001b[2Kb");
    assert(!["\x1b", "\r", "\u202e", "\x9b"].some((code) => (out + err).includes(code)));
    if (args.includes("--json")) assertEquals(JSON.parse(out).answer, hostile);
  }
});

Deno.test("Ctrl-C ends ask with 130, and in chat only the turn", async () => {
  using repo = new Repo(FILES);
  let child;
  const interrupt = () => (child.kill("SIGINT"), hang());
  await using server = new ModelServer([interrupt, "first answer", interrupt, "third answer"]);
  child = start(repo, ["ask", "x", "--base-url", server.url], { allow: ALL });
  assertEquals((await finish(child)).code, 130);
  child = start(repo, ["chat", "--base-url", server.url], { allow: ALL });
  const { code, out } = await finish(child, "one\ntwo\nthree\n");
  assertEquals([code, out.includes("third answer")], [0, true]);
  assertStringIncludes(server.text(-1), "one\nfirst answer\ntwo");
});
