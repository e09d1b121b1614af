/** The main job, run from each packaged form, in another folder. */
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Buffer } from "node:buffer";
import { openIndex } from "../rag.ts";
import { VERSION } from "../src/system/version.ts";
import { Repo } from "./fixtures.ts";
import { call, hang, ModelServer } from "./model_server.ts";
import { inTerminal } from "./pty.ts";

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

/** Commits the checkout's files, as they are now, to a new repository with nothing built or installed. */
async function freshClone(repo) {
  const clone = `${repo.base}/clone`;
  const script = `mkdir "$1" && git ls-files -z --cached --others --exclude-standard |
    tar --null -T - --ignore-failed-read -c | tar -x -C "$1" && cd "$1" && git init -q && git add . &&
    git -c user.name=test -c user.email=test@example.com commit -qm test`;
  await run("sh", ["-c", script, "sh", clone], { cwd: CHECKOUT });
  return clone;
}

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
  assertStringIncludes(await (await fetch(`${origin}/app.js`)).text(), "chat/stream");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const reply = await fetch(`${origin}/api/chat/stream`, {
    method: "POST",
    headers,
    body: '{"message":"x"}',
  });
  assertMatch(await reply.text(), /event: ?done/);
}

Deno.test("a fresh clone runs, and runs its tasks, with no install step", async () => {
  using repo = new Repo();
  const cwd = await freshClone(repo);
  const deno = (...args) => run("npx", ["-y", "deno", ...args], { cwd });
  assertStringIncludes(await deno("run", "--allow-read", "main.ts", "ask", "bucketOf"), "rag.ts");
  assertStringIncludes(await deno("task", "test", "testing/version_test.ts"), "1 passed");
  assertEquals(await run("git", ["status", "--short", "--ignored"], { cwd }), "");
});

Deno.test("the installed command, after a second install and with its clone deleted", async () => {
  using repo = new Repo(FILES);
  const clone = await freshClone(repo);
  const root = `${repo.base}/my tools`;
  await task("install", { DENO_INSTALL_ROOT: root }, clone);
  const stale = [`${root}/ibid.js`, `${root}/ibid-bundle/old.js`, `${clone}/dist/split/older.js`];
  for (const path of stale) Deno.writeTextFileSync(path, "");
  await task("install", { DENO_INSTALL_ROOT: root }, clone);
  assertEquals((await run("find", [root])).match(/\/(ibid|old|older)\.js$/gm), null);
  Deno.removeSync(clone, { recursive: true });
  await doesTheMainJob(repo, [`${root}/bin/ibid`], { DENO_DIR: `${repo.base}/empty` });
});

Deno.test("`deno install` from the address of the source, with no clone", async () => {
  using repo = new Repo(FILES);
  const root = `${repo.base}/tools`;
  const env = { DENO_INSTALL_ROOT: root, NO_PROXY: "127.0.0.1" };
  await using source = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    ({ url }) => new Response(Deno.readFileSync(CHECKOUT + new URL(url).pathname)),
  );
  const url = `http://127.0.0.1:${source.addr.port}`;
  const line = `install -gf -n ibid -A --import-map ${url}/deno.json ${url}/main.ts`;
  await run(Deno.execPath(), line.split(" "), { cwd: repo.base, env });
  await doesTheMainJob(repo, [`${root}/bin/ibid`], env);
});

Deno.test("npx, from a git URL", async () => {
  using repo = new Repo(FILES);
  const args = ["-y", `git+file://${await freshClone(repo)}`, "search", "retries"];
  const options = { cwd: repo.root, env: { npm_config_cache: `${repo.base}/npm` } };
  assertStringIncludes(await run("npx", args, options), "retries = 3");
});

Deno.test("the npm package, from a packed file", async (test) => {
  using repo = new Repo({ ...FILES, "deno.json": "{ not JSON" });
  const clone = await freshClone(repo);
  await run("npm", ["pack", "--pack-destination", repo.base], { cwd: clone });
  Deno.removeSync(clone, { recursive: true });
  const packed = `${repo.base}/ibid-${VERSION}.tgz`;

  await test.step("runs under npx", async () => {
    const options = { cwd: repo.root, env: { npm_config_cache: `${repo.base}/npm` } };
    assertStringIncludes(await run("npx", ["-y", `file:${packed}`, "--version"], options), VERSION);
  });

  await run("npm", ["install", "--global", "--prefix", `${repo.base}/tools`, packed]);
  const ibid = `${repo.base}/tools/bin/ibid`;
  repo.write({ "package.json": "{ not JSON" });

  await test.step("ignores the repository's deno.json and package.json", async () => {
    await doesTheMainJob(repo, [ibid], { DENO_DIR: `${repo.base}/empty` });
  });

  await test.step("passes on the arguments and the exit code", async () => {
    const { code, stderr } = await new Deno.Command(ibid, { args: ["--no $such"] }).output();
    assertEquals(code, 2);
    assertStringIncludes(new TextDecoder().decode(stderr), "--no $such");
  });

  await test.step("Ctrl-C stops only the turn, and Ctrl-Z returns to the shell", async () => {
    await using model = new ModelServer([() => hang()]);
    // With job control, the shell goes on to `fg` only if the launcher has stopped too.
    const shell = `set -m; "${ibid}" chat --base-url ${model.url}; echo stopped; fg; echo code $?`;
    await inTerminal(repo, [], [
      ["> ", "retries?\r"],
      ["reading the prompt", "\x03"],
      ["Interrupted.", ""],
      ["> ", "\x1a"],
      ["stopped", ""],
      ["> ", "exit\r"],
      ["code 0", ""],
    ], { shell });
  });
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
