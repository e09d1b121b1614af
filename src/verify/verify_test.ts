import { assert, assertEquals, assertMatch } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { Repo } from "../../testing/fixtures.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { runTool } from "../../tools.ts";
import { verifyCitations } from "../server/verify_tool.ts";

const CODE = `export const PORT = 8080;

export function retryUpload(job) {
  throw new Error(job.name);
}
export const LIMIT = compute(16);
`;
const DOWN = "// one\n// two\n";
const OPTIONS = { allow: ALL, env: { PATH: Deno.env.get("PATH") } };

function commit(repo, files = {}) {
  repo.write(files);
  repo.git("add", "-A");
  repo.git("commit", "-m", "A change");
}

function committed(document, files = {}) {
  const repo = new Repo();
  repo.git("init", "-b", "main");
  commit(repo, { "src/a.ts": CODE, "guide.md": document, ...files });
  return repo;
}

const verify = (repo, ...args) => ibid(repo, ["verify", ...args], OPTIONS);
const kinds = async (repo, ...args) =>
  (await verify(repo, ...args, "--json")).json.references
    .map(({ reason, support }) => reason?.match(/moved to \S+|changed|gone/)?.[0] ?? support);

Deno.test("a folder's check places each failure, and goes on past a file that it cannot read", async () => {
  using repo = committed("`PORT` is 8080 (src/a.ts:1).", {
    "docs/bad.md": "# Title\r\n\r\n`PORT` is 3000 (src/a.ts:1).",
    "docs/old/record.md": "See src/a.ts:99.",
    "docs/marked.md":
      "<!-- ibid-ignore-start -->\nsrc/a.ts:99\n<!-- ibid-ignore-end -->\nsrc/a.ts:1",
    ".ibid/config.yaml": "verify_ignore: [old/]",
  });
  const { code, out } = await verify(repo, "docs");
  assertEquals(code, 3);
  assertMatch(
    out,
    /^docs\/bad.md:3: ✗ src\/a.ts:1 [^]*\(✗ means [^]*1 failed. Left out 1 document/,
  );
  assertMatch((await verify(repo, "guide.md", "docs/marked.md")).out, /^Checked 2 .*marked.*\n$/);
  const { json, code: failed } = await verify(repo, "none.md", "docs/old/record.md", "--json");
  assertEquals([failed, json.errors[0].document], [1, "none.md"]);
  assertEquals(json.references[0].document, "docs/old/record.md");
});

Deno.test("a stale number is found through a rewording, a merge and a renamed document", async () => {
  const rest = "\n\nMore words, so that git sees the same file.\n".repeat(5);
  using repo = committed(`The upload starts here (src/a.ts:3-5).${rest}`);
  repo.git("branch", "side");
  commit(repo, { "src/a.ts": DOWN + CODE });
  commit(repo, { "guide.md": `An upload always starts here (src/a.ts:3-5).${rest}` });
  repo.git("checkout", "side");
  commit(repo, { "guide.md": `${repo.read("guide.md")}\nThe last thing is at src/a.ts:6.\n` });
  repo.git("checkout", "main");
  repo.git("merge", "side");
  repo.git("mv", "guide.md", "src/manual.md");
  commit(repo);
  const expected = ["moved to src/a.ts:5-7", "moved to src/a.ts:8"];
  assertEquals(await kinds(repo, "src/manual.md"), expected);
  assertEquals(await kinds(repo, "-C", "src", "."), ["moved to a.ts:5-7", "moved to a.ts:8"]);
});

Deno.test("editing a sentence clears its changed lines, and no other sentence's", async () => {
  const text = "It is computed (src/a.ts:6). The port is set (src/a.ts:1).\n";
  using repo = committed(text);
  commit(repo, { "src/a.ts": CODE.replace("16", "17").replace("8080", "80") });
  assertEquals(await kinds(repo, "guide.md"), ["changed", "changed"]);
  repo.write({ "guide.md": text.replace("is computed", "is still computed") });
  for (const next of [commit, () => {}]) {
    assertEquals(await kinds(repo, "guide.md"), ["unchecked", "changed"]);
    next(repo);
  }
});

Deno.test("--fix keeps each spelling and every other byte, changes nothing twice, and is undone", async () => {
  const text = (a, b, c) =>
    `\ufeffSee src/a.ts:${a},${b}-${c}.\r\n\r\nSee [src/a.ts:${b}–${c}](src/a.ts#L${b}).\r\n\r\n` +
    `See line ${a} of src/a.ts, 3 times, and src/a.ts:${b}:3.\r\n\r\nIn src/a.ts, see \`:${b}\`.\r\n\r\n` +
    "See [src/a.ts:3](https://example.com/o/ws/blob/0123abc/src/a.ts#L3).\r\n";
  using repo = committed(text(1, 3, 5));
  repo.write({ "src/a.ts": (DOWN + CODE).replaceAll("\n", "\r\n") });
  const stored = () =>
    new TextDecoder("utf-8", { ignoreBOM: true }).decode(Deno.readFileSync(repo.at("guide.md")));
  assertMatch((await verify(repo, "guide.md", "--fix")).out, /^--- a\/guide.md/);
  for (const staged of [undefined, "guide.md", "src/a.ts"]) {
    if (staged) repo.git("commit", "-m", "Part", staged);
    assertEquals((await verify(repo, "guide.md", "--fix", "--json")).json.fixes, []);
    assertEquals(stored(), text(3, 5, 7));
  }
  await ibid(repo, ["undo"], OPTIONS);
  assertEquals(stored(), text(1, 3, 5));
});

Deno.test("lines are followed into a renamed file and into another one", async () => {
  using repo = committed(
    "[`retryUpload`](src/a.ts#L3)\n\n`LIMIT` is at src/a.ts:6.\n\nSee src/a.ts:1.\n",
  );
  repo.git("mv", "src/a.ts", "src/b.ts");
  const last = "export const LIMIT = compute(16);\n";
  commit(repo, { "src/b.ts": CODE.replace(last, "").replace("8080", "8081"), "c.ts": last });
  const { code, json } = await verify(repo, "guide.md", "--json");
  assertEquals([code, json.references[0].likely_path], [3, "src/b.ts"]);
  await verify(repo, "guide.md", "--fix");
  assertEquals(
    repo.read("guide.md"),
    "[`retryUpload`](src/b.ts#L3)\n\n`LIMIT` is at c.ts:1.\n\nSee src/a.ts:1.\n",
  );
  repo.git("rm", "src/b.ts");
  repo.git("checkout", "guide.md");
  assertEquals(await kinds(repo, "guide.md"), ["gone", "moved to c.ts:1", "gone"]);
});

Deno.test("--fix leaves alone what is pinned to a commit, or in doubt", async () => {
  const files = {
    "pinned.md": "git_commit: 8ae4b35\n\nSee src/a.ts:1.",
    "label.md": "See [the upload @ 3](src/a.ts#L3).",
    "brace.md": "See src/a.ts:5.",
    "wrong.md": "`LIMIT` is at src/a.ts:1.",
    "list.md": "See src/old.ts:1,6.",
  };
  const old = CODE.replaceAll("export", "declare");
  using repo = committed("See [src/a.ts:3-6](src/a.ts#L3).", { ...files, "src/old.ts": old });
  repo.git("mv", "src/old.ts", "src/new.ts");
  commit(repo, {
    "src/a.ts": DOWN + CODE.replace("16", "17"),
    "src/new.ts": old.replace("16", "17"),
  });
  const { code, json } = await verify(repo, ".", "--fix", "--json");
  assertEquals([code, json.fixes], [3, []]);
  for (const name in files) assert(json.warnings.some((one) => one.startsWith(name)), name);
});

Deno.test("a link to another repository is neither flagged nor rewritten", async () => {
  const address = "https://github.com/other/project/blob/main/src/a.ts#L3";
  using repo = committed(`See [src/a.ts:3](${address}).\n\nSee ${address}.\n`);
  commit(repo, { "src/a.ts": DOWN + CODE });
  const { code, json } = await verify(repo, "guide.md", "--fix", "--json");
  assertEquals([code, json.fixes], [0, []]);
});

Deno.test("a link from the repository's top follows a renamed file", async () => {
  using repo = committed("See [the upload](/src/a.ts#L3).");
  repo.git("mv", "src/a.ts", "src/b.ts");
  assertEquals((await verify(repo, "guide.md", "--fix")).code, 0);
  assertEquals(repo.read("guide.md"), "See [the upload](/src/b.ts#L3).");
});

Deno.test("a document that names its commit fails only for what was wrong in that commit", async () => {
  using repo = committed("", { "b.ts": "const SIZE = 4;\n", "c.ts": "const DEPTH = 2;\n" });
  const hash = repo.read(".git/refs/heads/main").trim();
  const claims = "`PORT` is 8080 (src/a.ts:1). `SIZE` is 4 (b.ts:1). `DEPTH` is 2 (c.ts:1).";
  commit(repo, {
    "right.md": `git_commit: ${hash}\r\n\r\n${claims}`,
    "wrong.md": `As of commit ${hash}, \`DEPTH\` is 30 (c.ts:1). See src/a.ts:99.`,
    "line.md": `${"\n".repeat(20)}At commit ${hash}, see src/a.ts:1.\n\nNow see src/a.ts:1.`,
  });
  repo.git("rm", "b.ts");
  commit(repo, { "src/a.ts": DOWN + CODE.replace("8080", "80") });
  const { code, json, err } = await verify(repo, "right.md", "--fix", "--json");
  assertEquals([code, json.fixes], [0, []]);
  assertMatch(err, /left 2 citations unchecked/);
  assertEquals(await kinds(repo, "right.md"), ["unchecked", "unchecked", "supported"]);
  assertEquals(await kinds(repo, "line.md"), ["unchecked", "changed"]);
  assertMatch((await verify(repo, "wrong.md")).out, /2 failed/);
  assertEquals((await ibid(repo, ["verify", "right.md"])).code, 0);
});

Deno.test("the digits of a hash are not taken for a number of the claim", async () => {
  for (const hash of ["7fa4b5876f5fc37d008f776e5ebdbbc2d6ddecf2", "68f8a02", "31C7A9E2"]) {
    using repo = new Repo({
      "c.ts": "const DEPTH = 2;\n",
      "a.md": `Since ${hash}, \`DEPTH\` is 30 (c.ts:1).`,
    });
    assertEquals(await kinds(repo, "a.md"), ["unsupported"], hash);
  }
});

Deno.test("a file that git no longer tracks is not gone", async () => {
  using repo = committed("See src/a.ts:1.");
  repo.git("rm", "--cached", "src/a.ts");
  assertEquals(await kinds(repo, "guide.md"), ["unchecked"]);
});

Deno.test("--fix keeps a citation whose claim fits other lines better than the moved ones", async () => {
  const code = `wait(2000);\n${
    "step(2000);\n".repeat(20)
  }retry(backoffDelay, maxAttempts, 2000);\n`;
  const text = "It retries with `backoffDelay` and `maxAttempts` after 2000 ms (b.ts:1).";
  using repo = committed(text, { "b.ts": code });
  commit(repo, { "b.ts": DOWN + code });
  assertEquals((await verify(repo, "guide.md", "--fix", "--json")).json.fixes, []);
});

Deno.test("in a sub-folder, a short path is found above it, and a document above it gets a warning", async () => {
  using repo = committed("See src/a.ts:1.", { "docs/b.md": "`PORT` is 8080 (a.ts:1)." });
  assertEquals(await kinds(repo, "-C", "docs", "b.md"), ["supported"]);
  assertMatch((await verify(repo, "-C", "docs", repo.at("guide.md"))).err, /history is not used/);
});

Deno.test("a citation that was committed before its code is not out of date", async () => {
  using repo = committed("`PORT` is 8080 (src/a.ts:3).");
  commit(repo, { "src/a.ts": DOWN + CODE });
  assertEquals(await kinds(repo, "guide.md"), ["supported"]);
});

Deno.test("without history, verify says so once and reports no drift", async () => {
  using repo = committed("See src/a.ts:1.", { "other.md": "See src/a.ts:3." });
  commit(repo, { "src/a.ts": DOWN + CODE });
  repo.git("clone", "--depth", "1", `file://${repo.root}`, "../shallow");
  const shallow = await verify(repo, "-C", "../shallow", ".");
  const denied = await ibid(repo, ["verify", "."]);
  assertEquals([shallow.code, denied.code], [0, 0]);
  assertMatch(shallow.err, /^History was not used.*--unshallow.*\n$/);
  assertMatch(denied.err, /^History was not used.*--allow-run=git.*\n$/);
});

Deno.test("the MCP tool gives the same verdicts, and tells nothing of hidden files", async () => {
  const hidden = { "private/b.ts": "const one = 1;\n", "private/c.md": "See src/a.ts:1." };
  using repo = committed("See src/a.ts:1.\n\nSee private/b.ts:1.", hidden);
  commit(repo, { "src/a.ts": DOWN + CODE, "private/b.ts": "// x\nconst one = 1;\n" });
  const context = { index: openIndex(repo.root, { ignore: ["private/"] }).masked };
  const call = async (path) =>
    (await runTool([verifyCitations], {
      name: "verify_citations",
      arguments: JSON.stringify({ path }),
    }, context)).text;
  assertMatch(
    await call("guide.md"),
    /^guide.md:1: .* moved to src\/a.ts:3 .*\nguide.md:3: .* is missing: /,
  );
  assertMatch(await call("private/c.md"), /^Error: .*hidden/);
});
