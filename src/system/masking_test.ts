import {
  assert,
  assertEquals,
  assertMatch,
  assertNotMatch,
  assertStringIncludes,
} from "@std/assert";
import { openIndex } from "../../rag.ts";
import { Random, Repo } from "../../testing/fixtures.ts";
import { fuzz } from "../../testing/fuzz.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";
import { McpServer } from "../server/mcp.ts";
import { masked } from "./masking.ts";

// The tokens are made up, and are put together here so that no scanner takes them for real ones.
const BODY = "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1A2";
const GITHUB = `ghp_${BODY}`;
const SETTINGS =
  `retries = 3\nupload_token = "${GITHUB}"\nupload_url = "postgres://app:s3cr@t!@host/db"\n`;
const FILES = { "settings.py": SETTINGS, "app.log": `ERROR upload failed: Bearer ${BODY}\n` };
const leaks = (sent) => /aB3dE5fG7|s3cr/.test(JSON.stringify(sent));
const approve = () => Promise.resolve({ approved: true });

fuzz(
  "masking keeps every line, and comes to rest",
  `${GITHUB}|Bearer |://a:|@h|token=|${BODY}`,
  (text) => {
    assertEquals(masked(text).split("\n").length, text.split("\n").length);
    assert(!masked(` ${GITHUB} ${text}`).startsWith(` ${GITHUB}`));
    assertEquals(masked(masked(masked(text))), masked(masked(text)));
  },
);

Deno.test("no credential reaches a model or a saved turn, and the user is told once", async () => {
  using repo = new Repo(FILES);
  const reads = call(["read_file", { path: "settings.py" }], ["analyze_log", { path: "app.log" }]);
  await using server = new ModelServer([reads, "`upload_token` is set (settings.py:2)."]);
  const ask = talk(repo, server);
  const { warnings, references: [reference] } = await ask("Why does the upload fail?");
  assertEquals(warnings.length, 1);
  assertMatch(warnings[0], /(settings.py|app.log), (settings.py|app.log)/);
  assertEquals([reference.status, reference.support], ["verified", "supported"]);
  assertEquals((await ask("Where is upload_token?")).warnings, []);
  const [session] = repo.workspace().store.list("sessions");
  assert(!leaks(server.requests) && !leaks(repo.read(`.ibid/sessions/${session}`)));
  assertMatch(server.text(1), /2\| upload_token = "\[secret:\w{6}\]"/);
});

Deno.test("what the user types or reads is untouched, and only they can turn masking off", async () => {
  using repo = new Repo({ ...FILES, ".ibid/config.yaml": "mask_secrets: false" });
  assertStringIncludes((await ibid(repo, ["ask", "upload_token"])).out, GITHUB);
  await using server = new ModelServer(["No."]);
  const ask = (question) => ibid(repo, ["ask", question, "--base-url", server.url], { allow: ALL });
  await ask("upload_token");
  assert(!leaks(server.requests));
  await ask(`Is ${GITHUB} valid?`);
  assertStringIncludes(server.text(-1), `Is ${GITHUB} valid?`);
  repo.write({ "../home/.config/ibid/config.yaml": "mask_secrets: false" });
  await ask("upload_token");
  assertStringIncludes(server.text(-1), SETTINGS.split("\n")[1]);
});

Deno.test("no credential reaches an embedder, a reranker or an MCP client, or leaves git's history", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([
    ({ input = [] }) =>
      Response.json({ data: input.map((_, index) => ({ index, embedding: [1] })), results: [] }),
  ]);
  const embedding = { base_url: server.url, model: "m", rerank_url: `${server.url}/rerank` };
  await openIndex(repo.root, { embedding }).search("upload");
  assert(server.requests.some(({ documents }) => documents) && !leaks(server.requests));

  for (const args of [["init"], ["add", "."], ["commit", "-m", "add"]]) repo.git(...args);
  const mcp = new McpServer(openIndex(repo.root));
  const send = (method, params) =>
    mcp.receive(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
  await send("initialize", {});
  for (const [name, args] of [["grep", { pattern: "upload" }], ["history", { revision: "HEAD" }]]) {
    const { result } = await send("tools/call", { name, arguments: args });
    assert(result.content[0].text.includes("[secret:") && !leaks(result));
  }
});

const path = "settings.py";
const MASKED = masked(SETTINGS);
const [TOKEN_MASK] = MASKED.match(/\[secret:\w+\]/);

async function turnWith(files, replies, options = {}, settings = {}) {
  using repo = new Repo(files);
  await using server = new ModelServer([
    ...replies.map((reply) => typeof reply === "function" ? () => reply(repo) : reply),
    "Done.",
  ]);
  const turn = await talk(repo, server, settings)("unmatched", { approve, ...options });
  const texts = repo.workspace().list().map(({ path }) => [path, repo.read(path)]);
  return { ...turn, files: Object.fromEntries(texts), sent: JSON.stringify(server.requests) };
}

Deno.test("a rewrite keeps each credential, and no mask is written", async () => {
  const write = (content, to = path) => call(["write_file", { path: to, content }]);
  const { files, tool_calls, sent } = await turnWith({ [path]: SETTINGS }, [
    call(["read_file", { path }]),
    write(MASKED, "copy.py"),
    write(MASKED.replace(TOKEN_MASK, "[secret]")),
    write(MASKED.replace(TOKEN_MASK, "[secret:abcdef]")),
    write(MASKED.replace(TOKEN_MASK, TOKEN_MASK.slice(1, -1))),
    write(`${MASKED}note = "${MASKED.match(/\[secret:\w+\]/g)[1]}"\n`),
    write(`${MASKED}more = keys[secret]\n`),
  ]);
  assertEquals(tool_calls.map(({ error }) => /stands for (a|no) credential/.test(error)), [
    false,
    true,
    true,
    true,
    true,
    true,
    false,
  ]);
  assertEquals(files, { [path]: `${SETTINGS}more = keys[secret]\n` });
  assert(!leaks(sent));
});

Deno.test("a password that is changed after the read is not overwritten", async () => {
  const changed = SETTINGS.replace("s3cr@t!", "an0ther");
  const { files, tool_calls } = await turnWith({ [path]: SETTINGS }, [
    call(["read_file", { path }]),
    (
      repo,
    ) => (repo.write({ [path]: changed }),
      call(["write_file", { path, content: `${MASKED}a = 1\n` }])),
  ]);
  assertMatch(tool_calls[1].error, /not seen all/);
  assertEquals(files[path], changed);
});

Deno.test("a credential that is known by other lines is masked in a single line too", async () => {
  const secret = `apiVersion: v1\nkind: Secret\ndata:\n${
    "  # gap\n".repeat(30)
  }  upload: ${BODY}\n`;
  const { sent } = await turnWith({ "app.yml": secret }, [
    call(["grep", { pattern: "upload" }], ["read_file", { path: "app.yml", start_line: 34 }], [
      "search_code",
      { query: "upload" },
    ]),
  ]);
  assert(sent.includes("upload: [secret:") && !leaks(sent));
});

Deno.test("no part of a credential is sent from a command's output or from standard input", async () => {
  const key = `-----BEGIN PRIVATE KEY-----\n${
    `${BODY}${BODY.slice(0, 28)}\n`.repeat(200)
  }-----END PRIVATE KEY-----\n`;
  const run = call(["run_command", { command: "cat server.txt" }]);
  const { sent } = await turnWith({ "server.txt": key }, [run], {}, { commands: ["cat"] });
  assert(sent.includes("BEGIN PRIVATE KEY") && !leaks(sent));
  for (const lines of [2500, 40_000]) {
    const { sent } = await turnWith({}, [], { input: `401 ${GITHUB}\n`.repeat(lines) });
    assertNotMatch(sent, /ghp_|z1A2/);
  }
  using repo = new Repo();
  await using server = new ModelServer(["No."]);
  await ibid(repo, ["ask", "why @-", "--base-url", server.url], {
    allow: ALL,
    input: `401 ${GITHUB}\n`.repeat(40_000),
  });
  assertNotMatch(server.text(0), /ghp_|z1A2/);
});

Deno.test("a patch with a credential is whole for the user, and is neither saved nor given over MCP", async () => {
  using repo = new Repo(FILES);
  const change = { path, old: "retries = 3", new: "retries = 4" };
  await using server = new ModelServer([
    call(["read_file", { path }], ["edit_file", change]),
    "Done.",
  ]);
  const run = (...args) => ibid(repo, [...args, "--base-url", server.url], { allow: ALL });
  assertStringIncludes(
    (await run("edit", "Fix it.", "--yes", "--json")).json.patches[0].diff,
    GITHUB,
  );
  const { out, err } = await run("diff");
  assertEquals([out.trim(), /has a credential/.test(err)], ["", true]);

  const mcp = new McpServer(openIndex(repo.root));
  const send = (method, params) =>
    mcp.receive(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
  await send("initialize", {});
  const created = { path: "compose.yml", old: "", new: "url: postgres://app:s3cr@t@db/x\n" };
  const { result } = await send("tools/call", { name: "propose_patch", arguments: created });
  assertMatch(result.content[0].text, /^The patch for compose.yml .* not repeated here\.$/);
});

Deno.test("no sequence of reads, rewrites, edits and patches writes a mask or loses a credential", async () => {
  const random = new Random(32);
  const SECRETS = [GITHUB, "s3cr@t!", `sk_live_${BODY}`];
  let written = 0;
  for (let round = 0; round < 25; round++) {
    const ending = random.pick(["\n", "\r\n"]);
    const start = `${SETTINGS}# TODO: log it as [secret]\ncat <<EOF\n${SECRETS[2]}\nEOF\n`
      .replaceAll("\n", ending);
    using repo = new Repo({ [path]: start });
    // The model works from what it is shown. It keeps every mask, but may miscopy or move one.
    const step = ({ messages }) => {
      if (messages.at(-1).content.startsWith("No more tools")) return "Done.";
      const lines = masked(repo.read(path)).split(ending).slice(0, -1);
      const line = random.pick(lines);
      const altered = random.pick([
        `${line} # note`,
        `added = 1\n${line}`,
        line.replace(/\[secret:\w+\]/, random.pick(["[secret]", "[secret:000000]", "[SECRET:1]"])),
        line.includes("[secret:") ? line : "",
      ]);
      const content = `${lines.map((one) => one === line ? altered : one).join("\n")}\n`;
      return call(random.pick([
        ["read_file", { path }],
        ["write_file", { path, content }],
        ["write_file", { path: "copy.py", content }],
        ["edit_file", { path, old: line, new: altered }],
        ["propose_patch", { path, old: line, new: altered }],
      ]));
    };
    await using server = new ModelServer([
      call(["read_file", { path }]),
      ...Array(6).fill(step),
      "Done.",
    ]);
    const { patches } = await talk(repo, server)("unmatched", { approve });
    const texts = [
      ...repo.workspace().list().map(({ path }) => repo.read(path)),
      ...patches.map(({ diff }) => diff),
    ];
    for (const text of texts) assertNotMatch(text, /\[secret:|"\[secret\]|^\+?\[secret\]/im);
    for (const secret of SECRETS) assertStringIncludes(repo.read(path), secret);
    assert(!leaks(server.requests));
    written += Number(repo.read(path) !== start);
  }
  assert(written > 10);
});

Deno.test("a diff, numbered output, a table and a repeat hide what the whole file would", async () => {
  const pair = (value) => `env:\n- name: DB_PASSWORD\n  value: ${value}\n`;
  const secret = (value) =>
    `kind: Secret\nstringData:\n${"  # gap\n".repeat(9)}  upload: ${value}\n`;
  using repo = new Repo({ "d.yaml": pair("s3crOld55"), "k.yaml": secret("s3crOld66") });
  for (const args of [["init"], ["add", "."], ["commit", "-m", "add"]]) repo.git(...args);
  repo.write({
    "d.yaml": pair("s3crNew55"),
    "k.yaml": secret("s3crNew66"),
    "users.csv": "name,password\r\nann,s3crAnn7\r\nbob,s3crBob8\r\n",
    "notes.md":
      "Logins\n\n| User | Password |\n| --- | --- |\n| ann | `s3crAnn7` |\n\n- **Password:** `s3crBob8`\n",
    "run.yml": "password: s3crMaple7Rkx\ncmd: tool --login a s3crMaple7Rkx\n",
  });
  const commands = [
    "grep -n -A1 DB_PASSWORD d.yaml",
    "cat -n k.yaml",
    "git diff",
    `cat ${TOKEN_MASK}`,
  ];
  await using server = new ModelServer([
    call(...commands.map((command) => ["run_command", { command }])),
    "Done.",
  ]);
  const { tool_calls } = await talk(repo, server, { commands: ["grep", "cat", "git"] })(
    "unmatched",
    { approve },
  );
  assertEquals(tool_calls.map(({ error }) => Boolean(error)), [false, false, false, true]);
  await ibid(repo, ["review", "--base-url", server.url], {
    allow: ALL,
    env: { PATH: Deno.env.get("PATH") },
  });
  assertMatch(server.text(-1), /- +upload: \[secret:[^]*\+ +upload: \[secret:/);
  assertNotMatch(JSON.stringify(server.requests), /s3cr/);
});
