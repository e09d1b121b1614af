import {
  assert,
  assertEquals,
  assertMatch,
  assertNotMatch,
  assertStringIncludes,
} from "@std/assert";
import { openIndex } from "../../rag.ts";
import { Repo } from "../../testing/fixtures.ts";
import { fuzz } from "../../testing/fuzz.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";
import { McpServer } from "../server/mcp.ts";
import { masked } from "./credentials.ts";
import { clip } from "./text.ts";

// The tokens are made up, and are put together here so that no scanner takes them for real ones.
const BODY = "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1A2";
const GITHUB = `ghp_${BODY}`;
const TOKENS = [
  GITHUB,
  `AKIA${"Q7X2".repeat(4)}`,
  `sk_live_${BODY}`,
  `sk-ant-api03-${BODY}`,
  `xoxb-1234567890-${BODY}`,
  `AIza${BODY}`,
  `glpat-${BODY}`,
  `eyJhbGciOiJIUzI1NiJ9.${BODY}.${BODY}`,
];
const SETTINGS =
  `retries = 3\nupload_token = "${GITHUB}"\nupload_url = "postgres://app:s3cr@t!@host/db"\n`;
const FILES = { "settings.py": SETTINGS, "app.log": `ERROR upload failed: Bearer ${BODY}\n` };
const leaks = (sent) => /aB3dE5fG7|s3cr/.test(JSON.stringify(sent));
const approve = () => Promise.resolve({ approved: true });

Deno.test("tokens are masked wherever they start a word, and values by what stands before them", () => {
  for (const token of TOKENS) {
    assertEquals(masked(`a="${token}"\n?k%3D${token}`), 'a="[secret]"\n?k%3D[secret]');
  }
  for (const lead of ["-", "${A:-", "\x1b[31m"]) {
    assertEquals(masked(lead + GITHUB), `${lead}[secret]`);
  }
  const connections = [
    "mongodb+srv://me@corp.com:PW@c.net",
    "jdbc:postgresql://h/db?user=a&password=PW",
    "app:PW@tcp(db:3306)/x",
    "Server=x;Password=PW;",
  ];
  for (const line of connections) assertEquals(masked(line), line.replace("PW", "[secret]"));
  assertEquals(masked(`secret_access_key: ${"aB".repeat(20)}`), "secret_access_key: [secret]");
  assertEquals(masked("redis://:hunter2@cache:6379"), "redis://:[secret]@cache:6379");
  assertEquals(masked("amqp://app:ab/c+d=@queue/a"), "amqp://app:[secret]@queue/a");
  assertEquals(masked(`aws_secret_access_key = ${BODY}`), "aws_secret_access_key = [secret]");
  assertEquals(masked("Authorization: Basic dXNlcjpodW50ZXIy"), "Authorization: Basic [secret]");
});

Deno.test("code that only speaks of credentials stays as it is", () => {
  const lines = [
    "postgres://user:${PASSWORD}@host, http://user:pass@host and http://host:80/a@b",
    "Bearer authentication-scheme, or Bearer ${token}",
    "token = parse_oauth2_token_response(reply)",
    "task-0123456789abcdef0123456789 and sk-learn-is-a-library-of-things",
  ];
  for (const line of lines) assertEquals(masked(line), line);
});

fuzz(
  "masking keeps every line, and comes to rest",
  `${GITHUB}|Bearer |://a:|@h|token=|${BODY}`,
  (text) => {
    assertEquals(masked(text).split("\n").length, text.split("\n").length);
    assert(!masked(` ${GITHUB} ${text}`).startsWith(` ${GITHUB}`));
    assertEquals(masked(masked(masked(text))), masked(masked(text)));
  },
);

Deno.test("a cut never leaves a part of a credential", () => {
  const line = `${"x ".repeat(100)}${GITHUB} https://app:hunter2hunter2@host ${"y ".repeat(100)}`;
  for (let focus = 0; focus < line.length; focus++) {
    assertNotMatch(masked(clip(line, 60, focus)), /aB3|z1A2|hunter/);
  }
});

Deno.test("no credential reaches a model or a saved turn, and the user is told once", async () => {
  using repo = new Repo(FILES);
  const reads = call(["read_file", { path: "settings.py" }], ["analyze_log", { path: "app.log" }]);
  await using server = new ModelServer([reads, "`upload_token` is set (settings.py:2)."]);
  const ask = talk(repo, server);
  const { warnings, references: [reference] } = await ask("Why does the upload fail?");
  assertEquals(warnings.length, 1);
  assertMatch(warnings[0], /(settings.py|app.log), (settings.py|app.log)/);
  assertEquals([reference.support, reference.quotes[0].text.includes(GITHUB)], ["supported", true]);
  assertEquals((await ask("Where is upload_token?")).warnings, []);
  const [session] = repo.workspace().store.list("sessions");
  assert(!leaks(server.requests) && !leaks(repo.read(`.ibid/sessions/${session}`)));
  assertStringIncludes(server.text(1), '2| upload_token = "[secret]"');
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
    assert(result.content[0].text.includes("[secret]") && !leaks(result));
  }
});

Deno.test("the rest of a masked file can be edited, and the mask is never written", async () => {
  using repo = new Repo(FILES);
  const path = "settings.py";
  await using server = new ModelServer([
    call(["read_file", { path }]),
    call(
      ["write_file", { path, content: masked(SETTINGS) + "more = 1\n" }],
      ["edit_file", { path, old: '"[secret]"', new: '""' }],
      ["write_file", { path: "copy.py", content: masked(SETTINGS) }],
      ["edit_file", { path, old: "upload_token =", new: "token = keys[secret] or" }],
    ),
    "Done.",
  ]);
  const { tool_calls } = await talk(repo, server)("edit", { approve });
  assertEquals(tool_calls.map(({ error }) => /stands for a credential/.test(error)), [
    false,
    true,
    true,
    true,
    false,
  ]);
  assertEquals(repo.read(path), SETTINGS.replace("upload_token =", "token = keys[secret] or"));
  assert(!leaks(server.requests));
});
