/**
 * What release 1.0.0 gives on the command line, over HTTP and over MCP. Later versions may add
 * fields and change any wording, so each shape says only what must at least be there.
 * The commands that read stored files are in stored_test.ts.
 */
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { Repo } from "../fixtures.ts";
import { call, ModelServer } from "../model_server.ts";
import { ALL, ibid, serve, start } from "../run.ts";
import PROJECT from "./project.json" with { type: "json" };
import TOOLS from "./tools.json" with { type: "json" };

/**
 * A shape is a type, a pattern, a plain value, an object of shapes, or a list of shapes that must
 * each fit some item. An empty list asks for an empty list.
 */
function misfits(value, shape, at) {
  const unless = (holds, wanted) =>
    holds ? [] : [`${at} should be ${wanted}, but is ${JSON.stringify(value)}`];
  if (typeof shape === "function") return unless(value?.constructor === shape, `a ${shape.name}`);
  if (shape instanceof RegExp) return unless(typeof value === "string" && shape.test(value), shape);
  if (shape === null || typeof shape !== "object") return unless(value === shape, shape);
  if (!Array.isArray(shape)) {
    return Object.keys(shape).flatMap((key) => misfits(value?.[key], shape[key], `${at}.${key}`));
  }
  if (!Array.isArray(value)) return unless(false, "a list");
  if (shape.length === 0 || value.length === 0) {
    return unless(shape.length === value.length, shape.length ? "filled" : "empty");
  }
  return shape.flatMap((wanted) =>
    value.map((item, index) => misfits(item, wanted, `${at}[${index}]`))
      .reduce((best, next) => next.length < best.length ? next : best)
  );
}

function assertFits(value, shape) {
  const found = misfits(value, shape, "result");
  assert(found.length === 0, found.join("\n"));
}

const RETRY = "src/retry.ts";
const RANGE = { path: RETRY, start_line: Number, end_line: Number };
const HIT = { ...RANGE, snippet: String, score: Number };
const COUNTS = { files: Number, chunks: Number, saved_bytes: Number };
const USAGE = { prompt_tokens: Number, completion_tokens: Number, total_tokens: Number };
const GARAGE = { results: [{ path: "guide.md", start_line: 5, end_line: 7, snippet: /Park/ }] };
const LINES = { results: [{ path: RETRY, start_line: 3, end_line: 4, snippet: /^export fun/ }] };
const EVIDENCE = {
  answer: String,
  mode: "evidence",
  steps: 0,
  references: [{ ...RANGE, status: "verified", spans: Array }],
  tool_calls: [],
  patches: [],
  usage: USAGE,
};
const READ = call(["read_file", { path: RETRY }]);
const READ_CALL = { name: "read_file", arguments: { path: RETRY } };
const CHANGE = { path: RETRY, old: "= 3", new: "= 5" };
const DIFF = /^\+export const RETRY_LIMIT = 5;$/m;
const CITED = "See src/retry.ts:1-2.";
const ANSWER = {
  answer: CITED,
  mode: "model",
  session: String,
  steps: 2,
  references: [{
    path: RETRY,
    start_line: 1,
    end_line: 2,
    status: "verified",
    spans: [{ 0: 4, 1: 20 }],
  }],
  tool_calls: [{ ...READ_CALL, error: null }],
  patches: Array,
  usage: USAGE,
};

/** Runs a command line, whose words are split at spaces, and checks its exit code. */
async function run(repo, line, { code = 0, more = [], ...options } = {}) {
  const outcome = await ibid(repo, [...line.split(" "), ...more], { allow: ALL, ...options });
  assertEquals(outcome.code, code, `the exit code of ibid ${line}: ${outcome.err}`);
  return outcome;
}

/** Runs the rows as steps, two at a time, because each mostly waits for its child process. */
async function steps(t, rows, check) {
  const queue = [...rows];
  const work = async () => {
    for (let row; (row = queue.shift());) {
      const sanitizers = { sanitizeOps: false, sanitizeResources: false, sanitizeExit: false };
      await t.step({ name: row[0], fn: () => check(...row), ...sanitizers });
    }
  };
  await Promise.all([work(), work()]);
}

Deno.test("1.0.0 CLI: the JSON of commands that need no model", async (t) => {
  const site = (name, path, line) => ({ name, path, line, text: String });
  await steps(t, [
    ["search retry -k 1", { results: { length: 1, 0: HIT } }],
    ["find (?i)^EXPORT.F retry.ts", {
      results: { length: 1, 0: { path: RETRY, start_line: 3, end_line: 3, snippet: /retry\(/ } },
    }],
    ["tree -C src", { files: ["client.ts", "retry.ts"] }],
    ["tree src --deps", { edges: [{ from: "src/client.ts", to: RETRY }] }],
    ["map src --budget 2000", {
      files: [{
        path: "src/client.ts",
        symbols: [{ name: "send", line: 3, text: String }],
        imports: [RETRY],
      }],
    }],
    ["trace retry --depth 2", {
      definitions: [{ ...site("retry", RETRY, 3), end_line: 5 }],
      callers: [{ ...site("send", "src/client.ts", 4), next: Array }],
      callees: [{ ...site("backoff", RETRY, 7), end_line: 9, next: Array }],
      is_cut: false,
    }],
    ["logs -", {
      lines: 4,
      levels: { info: 1, error: 2 },
      errors: [{ count: 2, line: 2, message: /gave up/ }],
      frames: [{ count: 1, path: RETRY, line: 4, text: /backoff/ }],
      other_errors: 0,
      other_frames: 0,
    }, { input: PROJECT["app.log"] }],
    ["read src/retry.ts:3-4", { ...LINES, notes: Array }],
    ["read guide.md --part Garage", GARAGE],
    ["index --documents", COUNTS],
    ["status", {
      root: /ws$/,
      files: Number,
      chunks: Number,
      saved_bytes: null,
      settings: { provider: null, model: null, base_url: null, context_tokens: null, check: null },
      abilities: { environment: false, network: false, saving: false, editing: false },
      converters: [{ extension: "pdf", program: String, ready: false, cure: String }],
    }, { allow: ["--allow-read"] }],
    ["ask -", { ...EVIDENCE, session: null }, { input: "backoff", allow: ["--allow-read"] }],
    ["explain backoff", EVIDENCE],
    ["review src/retry.ts", EVIDENCE],
    ["summary src", { ...EVIDENCE, references: Array }],
    ["compare src/retry.ts send", EVIDENCE],
    ["test-suggest retry", EVIDENCE],
  ], async (line, shape, options) => {
    using repo = new Repo(PROJECT);
    assertFits((await run(repo, `${line} --json`, options)).json, shape);
  });
});

Deno.test("1.0.0 CLI: the JSON and exit codes of commands that use a model", async (t) => {
  const edit = [READ, call(["edit_file", CHANGE]), "Done."];
  const parts = ["1. Find the limit\n2. Find the caller", "PASS"];
  const tasks = [{ title: "Find the limit", status: "done", report: String }];
  const env = { PATH: Deno.env.get("PATH") };
  await steps(t, [
    ["ask limit --strict --trace --protocol native --max-steps 3", [READ, CITED], ANSWER],
    ["ask patch", [call(["propose_patch", CHANGE], ["read_file", { path: "absent" }]), "Done."], {
      patches: [{ path: RETRY, diff: DIFF, applied: false }],
      tool_calls: [{ name: "read_file", error: String }],
    }],
    ["ask limit --strict --protocol text", ["See absent.ts:1."], {
      references: [{ path: "absent.ts", status: "missing" }],
    }, 3],
    ["ask limit --plan --protocol auto", parts, { tasks }],
    ["ask limit --workers 2", parts, { tasks }],
    ["edit five --yes --check true", edit, {
      patches: [{ path: RETRY, diff: DIFF, applied: true }],
      check: { command: "true", passed: true, outcome: String, output: String },
    }],
    ["edit five -y --check false", edit, { check: { passed: false } }, 1],
    ["edit unapproved", edit, { tool_calls: [{ name: "edit_file", error: String }] }, 1],
    ["models --provider llamacpp", [], { models: ["first", "second"] }],
  ], async (line, script, shape, code = 0) => {
    using repo = new Repo(PROJECT);
    await using server = new ModelServer(script);
    const more = ["--json", "--base-url", server.url, "--model", "second"];
    assertFits((await run(repo, line, { code, more, env })).json, shape);
    assertEquals(repo.read(RETRY).includes("= 5"), / --?y/.test(line), "whether it was edited");
  });
});

Deno.test("1.0.0 CLI: plain output and exit codes", async (t) => {
  await steps(t, [
    ["--help", 0, /search/],
    ["--version", 0, /\d+\.\d+\.\d+/],
    ["chat", 0, /src\/retry\.ts/, "backoff\nexit\n"],
    ["-C .", 0, /src\/retry\.ts/, "backoff\n"],
    ["read absent.ts", 1, /^$/],
    ["search retry --no-such-flag", 2, /^$/],
    ["config set max_steps many", 2, /^$/],
  ], async (line, code, out, input) => {
    using repo = new Repo(PROJECT);
    assertFits((await run(repo, line, { code, input })).out, out);
  });
});

Deno.test("1.0.0 CLI: an interrupted question exits with 130", async () => {
  using repo = new Repo(PROJECT);
  await using server = new ModelServer([async () => {
    child.kill("SIGINT");
    await child.status;
    return "Too late.";
  }]);
  const child = start(repo, ["ask", "limit", "--base-url", server.url], { allow: ALL });
  await child.stdin.close();
  assertEquals((await child.output()).code, 130);
});

Deno.test("1.0.0 CLI: a note is added, and removed by its ID", async () => {
  using repo = new Repo();
  const { json } = await run(repo, "notes add Be brief. --json");
  assertFits(json, { added: { id: String, note: "Be brief." } });
  const { id } = json.added;
  assertFits((await run(repo, `notes remove ${id} --json`)).json, { removed: id });
});

Deno.test("1.0.0 settings", async (t) => {
  using repo = new Repo(PROJECT);
  await using server = new ModelServer([({ input, documents }) => {
    if (documents) return Response.json({ results: [{ index: 0, relevance_score: 1 }] });
    if (!input) return "Yes.";
    return Response.json({ data: input.map((_, index) => ({ index, embedding: [1, 0] })) });
  }]);
  const yaml = Deno.readTextFileSync(new URL("settings.yaml", import.meta.url));
  repo.write({ "../all.yaml": yaml.replaceAll("PORT", new URL(server.url).port) });

  await t.step("every key is accepted, and status shows those in force", async () => {
    assertFits((await run(repo, "status --config ../all.yaml --json")).json.settings, {
      provider: "own",
      model: "chosen",
      base_url: server.url,
      context_tokens: 20000,
      protocol: "native",
      max_steps: 4,
      input_limit: 5000,
      ignore: ["*.log"],
      commands: ["npm test", "git diff"],
      check: "npm test",
    });
  });
  await t.step("the keys of the servers shape their requests", async () => {
    await run(repo, "ask retry --config ../all.yaml");
    assertFits(server.requests, [
      { model: "chosen", temperature: 0.5, seed: 7, messages: [{ content: /like a librarian/ }] },
      { model: "meaning", input: Array },
      { model: "order", documents: Array },
    ]);
    assertEquals(server.heard.at(-1).headers.get("authorization"), "Bearer made-up-key");
  });
  await t.step("config set names the file and the key", async () => {
    const { json } = await run(repo, "config set max_steps 15 --json");
    assertFits(json, { file: `${repo.base}/home/.config/ibid/config.yaml`, key: "max_steps" });
  });
  await t.step("the user's file, the repository's and the environment all count", async () => {
    repo.write({ ".ibid/config.yaml": "input_limit: 77\n" });
    const env = { IBID_PROVIDER: "vllm", IBID_MODEL: "named", IBID_BASE_URL: server.url };
    const { settings } = (await run(repo, "status --json", { env })).json;
    const named = { provider: "vllm", model: "named", base_url: server.url };
    assertFits(settings, { ...named, max_steps: 15, input_limit: 77 });
  });
});

Deno.test("1.0.0 HTTP", async (t) => {
  using repo = new Repo(PROJECT);
  await using server = new ModelServer([
    ({ model, messages }) =>
      model === "broken"
        ? Response.json({ error: { message: "No." } }, { status: 400 })
        : messages.at(-1).role === "tool"
        ? CITED
        : READ,
  ]);
  await using api = await serve(repo, [], { allow: ALL });
  const model = { provider: "custom", model: "first", base_url: server.url, api_key: "made-up" };
  const chat = { message: "What is the limit?", ...model };
  const providers = "custom openai deepseek dashscope moonshot glm openrouter gemini anthropic " +
    "ollama llamacpp vllm lmstudio";

  await t.step("the first line is the page's address", async () => {
    assertFits(api.url, /^http:\/\/127\.0\.0\.1:\d+\/#token=\S+$/);
    assertFits(await (await fetch(api.url)).text(), /<html/i);
  });
  const health = { status: "ok", version: String, root: repo.root, provider: null, model: null };
  const routes = [
    ["health", undefined, { ...health, providers: providers.split(" ") }],
    ["health?project_path=src", undefined, { root: repo.at("src") }],
    ["projects/index", {}, { root: repo.root, ...COUNTS }],
    ["projects/search", { query: "retry", top_k: 1 }, { results: { length: 1, 0: HIT } }],
    ["projects/search", { query: "send", project_path: "src" }, {
      results: [{ path: "client.ts" }],
    }],
    ["projects/read", { path: RETRY, start_line: 3, end_line: 4 }, { ...LINES, notes: Array }],
    ["projects/read", { path: "guide.md", part: "Garage" }, GARAGE],
    ["providers/models", model, { models: ["first", "second"] }],
    ["chat", { message: "backoff" }, { ...EVIDENCE, conversation_id: String }],
  ];
  for (const [path, body, shape] of routes) {
    await t.step(`${path} ${Object.keys(body ?? {}).join(" ")}`.trim(), async () => {
      assertFits(await api.json(path, body), shape);
    });
  }

  let id;
  await t.step("chat answers with the request's model and key", async () => {
    const result = await api.json("chat", chat);
    assertFits(result, { ...ANSWER, conversation_id: String });
    assertEquals(server.heard.at(-1).headers.get("authorization"), "Bearer made-up");
    id = result.conversation_id;
  });
  const stream = async (body) => {
    const response = await api.send("chat/stream", body);
    const text = await response.text();
    assertStringIncludes(response.headers.get("content-type"), "text/event-stream");
    return text.split("\n\n").filter((block) => /^data:/m.test(block)).map((block) => ({
      event: block.match(/^event: ?(.*)/m)?.[1],
      data: JSON.parse(block.match(/^data: ?(.*)/m)[1]),
    }));
  };
  await t.step("chat/stream goes on with a conversation, and ends with done", async () => {
    const events = await stream({ ...chat, conversation_id: id });
    assertFits(events, [
      { event: "thinking" },
      { event: "tool_start", data: READ_CALL },
      { event: "tool_end", data: { ...READ_CALL, text: /RETRY_LIMIT/, error: null } },
      { event: "answer_delta", data: { text: String } },
    ]);
    assertFits(events.at(-1), { event: "done", data: { ...ANSWER, conversation_id: id } });
  });
  await t.step("chat/stream ends with error when the model's server fails", async () => {
    const events = await stream({ ...chat, model: "broken" });
    assertFits(events.at(-1), { event: "error", data: { error: String } });
  });
  await t.step("sessions", async () => {
    const sessions = [{ id, title: chat.message, turns: 2, updated: String }];
    assertFits(await api.json("sessions"), { sessions });
  });
  await t.step("sessions/ID", async () => {
    const turns = [{ question: chat.message, ...ANSWER }];
    assertFits(await api.json(`sessions/${id}`), { id, turns });
  });

  const assertRefused = async (response, status) =>
    assertFits({ status: response.status, body: await response.json() }, {
      status,
      body: { error: String },
    });
  const refusals = [
    [400, "a missing field", "projects/search", {}],
    [401, "a wrong token", "health", undefined, { authorization: "Bearer wrong" }],
    [403, "a foreign origin", "health", undefined, { origin: "http://example.invalid" }],
    [403, "a project outside the folder", "health?project_path=.."],
    [404, "an unknown route", "absent"],
    [404, "an unknown conversation", "sessions/absent"],
    [405, "a wrong method", "chat"],
    [415, "a body that is not JSON", "chat", chat, { "content-type": "text/plain" }],
    [502, "a failing model", "chat", { ...chat, model: "broken" }],
    [413, "a body over 1 MB", "chat", { message: "x".repeat(1_000_000) }],
  ];
  await t.step("409 while that conversation is answering", async () => {
    let second;
    await using slow = new ModelServer([async () => {
      second ??= await api.send("chat", { message: "retry", conversation_id: id });
      return "Yes.";
    }]);
    await api.json("chat", { ...chat, base_url: slow.url, conversation_id: id });
    await assertRefused(second, 409);
  });
  for (const [status, cause, path, body, headers] of refusals) {
    await t.step(`${status} for ${cause}`, async () => {
      await assertRefused(await api.send(path, body, { headers }), status);
    });
  }
});

Deno.test("1.0.0 MCP", async (t) => {
  using repo = new Repo(PROJECT);
  const exchange = async (...requests) => {
    const input = requests.map(([id, method, params]) =>
      `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`
    ).join("");
    const { out } = await run(repo, "mcp", { input, allow: ["--allow-read"] });
    const replies = out.trim().split("\n").map((line) => JSON.parse(line));
    return Object.fromEntries(replies.map(({ id, result }) => [id, result]));
  };
  const text = { type: "string" };
  const tools = { ...TOOLS, propose_patch: { path: text, old: text, new: text } };
  const revisions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
  const client = { capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const search = { name: "search_code", arguments: { query: "backoff" } };
  const found = { content: [{ type: "text", text: /src\/retry\.ts/ }] };
  const replies = await exchange(
    ...revisions.map((one) => [one, "initialize", { protocolVersion: one, ...client }]),
    [undefined, "notifications/initialized"],
    ["list", "tools/list"],
    ["search", "tools/call", search],
    ["patch", "tools/call", { name: "propose_patch", arguments: CHANGE }],
    ["absent", "tools/call", { name: "read_file", arguments: { path: "absent" } }],
  );

  for (const protocolVersion of revisions) {
    await t.step(`the handshake of ${protocolVersion}`, () => {
      const server = { capabilities: { tools: Object }, serverInfo: { name: "ibid" } };
      assertFits(replies[protocolVersion], { protocolVersion, ...server });
    });
  }
  for (const [name, parameters] of Object.entries(tools)) {
    await t.step(`${name} keeps its parameters, and requires no others`, () => {
      const tool = replies.list.tools.find((tool) => tool.name === name);
      const types = Object.entries(parameters).map(([key, { type }]) => [key, { type }]);
      const inputSchema = { type: "object", properties: Object.fromEntries(types) };
      assertFits(tool, { description: String, inputSchema });
      for (const key of tool.inputSchema.required ?? []) {
        assert(parameters[key] && !parameters[key].optional, `${key} was not required before`);
      }
    });
  }
  await t.step("a call gives text", () => assertFits(replies.search, found));
  await t.step("a failed call is marked", () => assertFits(replies.absent, { isError: true }));
  await t.step("propose_patch gives a diff, and writes nothing", () => {
    assertFits(replies.patch, { content: [{ type: "text", text: DIFF }] });
    assertEquals(repo.read(RETRY), PROJECT[RETRY]);
  });
  await t.step("2026-07-28 needs no handshake", async () => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const replies = await exchange(
      ["discover", "server/discover", { _meta }],
      ["search", "tools/call", { ...search, _meta }],
    );
    assertFits(replies, { discover: { supportedVersions: ["2026-07-28"] }, search: found });
  });
});
