/** The main job, run from each packaged form, in another folder. */
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Buffer } from "node:buffer";
import { openIndex } from "../rag.ts";
import { Repo } from "./fixtures.ts";
import { call, ModelServer } from "./model_server.ts";

const CHECKOUT = `${import.meta.dirname}/..`;
const FILES = { "retry.ts": "export const retries = 3;\n" };

async function run(program, args, options) {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, ...options })
    .output();
  const [out, err] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  assert(success, err);
  return out + err;
}

const task = (name, env, cwd = CHECKOUT) => run(Deno.execPath(), ["task", name], { cwd, env });

/** Answers, edits, undoes, runs a skill and serves the page. */
async function doesTheMainJob(repo, [program, ...first], env) {
  const options = { cwd: repo.root, env: { XDG_CONFIG_HOME: repo.base, ...env } };
  const ibid = (...args) => run(program, [...first, ...args], options);
  const edit = call(["read_file", { path: "retry.ts" }], ["edit_file", {
    path: "retry.ts",
    old: "3",
    new: "4",
  }]);
  await using model = new ModelServer(["`retries` is 3 (retry.ts:1).", edit, "Done."]);
  assertStringIncludes(await ibid("ask", "retries?", "--base-url", model.url), "✓ retry.ts:1");
  await ibid("edit", "more", "--yes", "--base-url", model.url);
  assertStringIncludes(repo.read("retry.ts"), "4");
  await ibid("undo");
  assertStringIncludes(await ibid("explain", "retries"), "retries = 3");

  const args = [...first, "serve", "--port", "0", "--base-url", model.url];
  await using server = new Deno.Command(program, {
    ...options,
    args,
    stdout: "piped",
    stderr: "null",
  }).spawn();
  const { value: line } = await server.stdout.getReader().read();
  const [origin, token] = new TextDecoder().decode(line).trim().split("/#token=");
  assertStringIncludes(await (await fetch(`${origin}/app.js`)).text(), "answerWithoutModel");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const reply = await fetch(`${origin}/api/chat/stream`, {
    method: "POST",
    headers,
    body: '{"message":"x"}',
  });
  assertMatch(await reply.text(), /event: ?done/);
}

Deno.test("the installed command, after its clone is deleted", async () => {
  using repo = new Repo(FILES);
  const clone = `${repo.base}/clone`;
  await run("cp", ["-R", CHECKOUT, clone]);
  await task("install", { DENO_INSTALL_ROOT: `${repo.base}/my tools` }, clone);
  Deno.removeSync(clone, { recursive: true });
  await doesTheMainJob(repo, [`${repo.base}/my tools/bin/ibid`]);
});

Deno.test("the bundle, with no checkout and an empty cache", async () => {
  using repo = new Repo(FILES);
  await task("bundle");
  Deno.copyFileSync(`${CHECKOUT}/dist/ibid.js`, `${repo.base}/ibid.js`);
  const command = [Deno.execPath(), "run", "--allow-all", "--no-remote", "--no-npm", "../ibid.js"];
  await doesTheMainJob(repo, command, { DENO_DIR: `${repo.base}/empty` });
});

// Deno itself stands in for the runtime that `compile` would download, so the result cannot run.
Deno.test("compile embeds the prompts, defaults, script and page, and no tests", async () => {
  const listing = await task("compile", { DENORT_BIN: Deno.execPath() });
  const binary = Buffer.from(Deno.readFileSync(`${CHECKOUT}/dist/ibid`).buffer);
  Deno.removeSync(`${CHECKOUT}/dist/ibid`);
  const texts = openIndex(`${import.meta.dirname}/..`).workspace.list().map(({ path }) => path)
    .filter((path) => /^(prompts|src)\//.test(path) && !path.endsWith(".ts"));
  for (const path of [...texts, "config.yaml"]) {
    assert(binary.includes(Deno.readFileSync(`${CHECKOUT}/${path}`)), path);
  }
  assertEquals(listing.match(/_test\.ts|playwright/g), null);
});
