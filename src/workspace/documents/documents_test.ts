import { assertEquals, assertStringIncludes } from "@std/assert";
import { onWarning, openIndex } from "../../../rag.ts";
import { Repo } from "../../../testing/fixtures.ts";
import { ALL, ibid } from "../../../testing/run.ts";

async function searchWarnings(repo, query, settings) {
  const warnings = [];
  await onWarning((one) => warnings.push(one), () => openIndex(repo.root, settings).search(query));
  return warnings.join("\n");
}

Deno.test("a search names a document that is not converted yet", async () => {
  using repo = new Repo({ "a.pdf": "%PDF-1.4" });
  assertEquals(
    await searchWarnings(repo, "needle"),
    "Not searched: a.pdf (needs ibid index --documents).",
  );
});

Deno.test("a search is quiet where the documents left out are not at stake", async () => {
  using repo = new Repo({ "a.pdf": "%PDF-1.4", "a.ts": "retry failed request twice" });
  assertEquals(await searchWarnings(repo, "is a failed request retried twice?"), "");
});

Deno.test("a documents.json from elsewhere starts no converter", async () => {
  const files = { "a.memo": "quince", "../mine.yaml": "converters: {memo: [cat, '{file}']}" };
  using theirs = new Repo(files);
  const options = { allow: ALL, env: { PATH: Deno.env.get("PATH") } };
  const run = (repo, ...args) => ibid(repo, [...args, "--config", "../mine.yaml"], options);
  await run(theirs, "index", "--documents");
  using mine = new Repo({ ...files, ".ibid/documents.json": theirs.read(".ibid/documents.json") });
  const { json, err } = await run(mine, "search", "quince", "--json");
  assertEquals(json.results, []);
  assertStringIncludes(err, "Run ibid index --documents");
});

Deno.test("checking the citations of many files keeps the conversions that were shown", async () => {
  const others = Array.from({ length: 60 }, (_, at) => `${at}.ts`);
  using repo = new Repo({ "a.memo": "", ...Object.fromEntries(others.map((path) => [path, "x"])) });
  const { documents } =
    openIndex(repo.root, { converters: { memo: ["echo", "{part}"] } }).workspace;
  await documents.read({ path: "a.memo", part: "quince" });
  for (const path of others) documents.versionsOf(path);
  assertEquals(documents.versionsOf("a.memo"), [["quince"]]);
});

Deno.test("version 1 of documents.json opens, but without its PDFs and sheets", () => {
  using repo = new Repo({ ".ibid/documents.json": "" });
  const paths = ["a.PDF", "a.xlsx", "a.docx"];
  const files = paths.map((path) => [path, { fingerprint: 1, text: "old" }]);
  const textsOf = (version) => {
    const { store, documents } = repo.workspace();
    store.write("documents.json", JSON.stringify({ version, made_in: store.identity(), files }));
    return paths.map((path) => documents.texts.of({ path, fingerprint: 1 }));
  };
  assertEquals(textsOf(1), [undefined, undefined, "old"]);
  assertEquals(textsOf(2), ["old", "old", "old"]);
});
