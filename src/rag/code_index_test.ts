import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { numberedLines, Random, Repo } from "../../testing/fixtures.ts";

const found = async (index, query) => (await index.search(query)).map((hit) => hit.path);
const settle = () => new Promise((resolve) => setTimeout(resolve, 30));

Deno.test("words find identifiers in any naming style and inflection", async () => {
  using repo = new Repo({ "a.ts": "parseHTTPDate()", "b.py": "retry_delays = 1", "c.go": "other" });
  const index = openIndex(repo.root);
  assertEquals(await found(index, "parsing http dates"), ["a.ts"]);
  assertEquals(await found(index, "RetryDelay"), ["b.py"]);
  assertEquals(await found(index, "absent"), []);
});

Deno.test("Chinese, Japanese and accented text are searchable", async () => {
  using repo = new Repo({
    "zh.ts": "// 失败后自动重试三次",
    "other.ts": "// 这里实现了登录",
    "ja.ts": "// データベースに接続する",
    "fr.ts": "// Vérifie le re\u0301sume\u0301",
    "ru.ts": "// Проверка пароля",
  });
  const index = openIndex(repo.root);
  assertEquals(await found(index, "重试"), ["zh.ts"]);
  assertEquals((await found(index, "接続はどこ"))[0], "ja.ts");
  for (const query of ["résumé", "RESUME"]) assertEquals(await found(index, query), ["fr.ts"]);
  assertEquals(await found(index, "проверка"), ["ru.ts"]);
  repo.write({ "other.ts": "// 登录" });
  assertEquals((await found(index, "重试在哪里实现"))[0], "zh.ts");
});

Deno.test("a search notices added, changed and deleted files, and reads only those", async () => {
  using repo = new Repo({ "a.ts": "apple", "b.ts": "berry", "c.ts": "cherry" });
  await settle();
  await openIndex(repo.root).search("apple");
  repo.write({ "a.ts": "lemon", "d.ts": "lemon" });
  Deno.removeSync(repo.at("b.ts"));
  const index = openIndex(repo.root);
  let read;
  index.onProgress = (_, total) => read = total;
  assertEquals(await found(index, "lemon"), ["a.ts", "d.ts"]);
  assertEquals(read, 2);
  assertEquals(await found(index, "apple berry cherry"), ["c.ts"]);
});

Deno.test("a change that keeps the size and the modification time is noticed", async () => {
  using repo = new Repo();
  for (const word of ["apple", "lemon"]) {
    repo.write({ "a.ts": word });
    Deno.utimeSync(repo.at("a.ts"), 1e9, 1e9);
    assertEquals(await found(openIndex(repo.root), word), ["a.ts"]);
  }
});

Deno.test("the saved index holds no source text, no secret, and hides from git", async () => {
  using repo = new Repo({ "a.ts": "const uniqueWord = 1", ".env": "TOKEN=uniqueWord" });
  assertEquals(await found(openIndex(repo.root), "uniqueWord"), ["a.ts"]);
  const saved = repo.read(".ibid/index.json");
  assert(!/unique|\.env/i.test(saved + atob(JSON.parse(saved).columns)));
  assertEquals(repo.read(".ibid/.gitignore"), "*\n");
});

Deno.test("a damaged index is rebuilt", async () => {
  using repo = new Repo({ "a.ts": "apple", "b.ts": "berry" });
  await settle();
  await openIndex(repo.root).search("apple");
  const good = repo.read(".ibid/index.json");
  const saved = JSON.parse(good);
  const changes = [{ version: 0 }, { columns: "AAAA" }, { paths: [1, 2] }, { ends: [9, 9] }, {
    fingerprints: null,
  }];
  const damaged = changes.map((change) => JSON.stringify({ ...saved, ...change }));
  for (const text of ["", "null", good.slice(0, 50), ...damaged]) {
    repo.write({ ".ibid/index.json": text });
    assertEquals(await found(openIndex(repo.root), "berry"), ["b.ts"]);
    assertEquals(repo.read(".ibid/index.json"), good);
  }
});

Deno.test("a hit in a minified line is a short window around the match", async () => {
  using repo = new Repo({ "a.js": `${"x;".repeat(200_000)}needle;${"y;".repeat(200_000)}` });
  const [{ snippet }] = await openIndex(repo.root).search("needle");
  assert(snippet.length < 500);
  assert(/^….*needle.*…$/.test(snippet));
});

Deno.test("a symbol's hit shows its definition", async () => {
  const uses = "loadUser(); loadUser();\n".repeat(30);
  const code = `${uses}${numberedLines(90, "//")}\nfunction loadUser() {\n}\n${uses}`;
  using repo = new Repo({ "uses.ts": uses, "model.ts": code });
  const [hit] = await openIndex(repo.root).search("loadUser", { lines: 8 });
  assertEquals(hit.path, "model.ts");
  assertStringIncludes(hit.snippet, "function loadUser");
  assertEquals(hit.snippet, code.split("\n").slice(hit.start_line - 1, hit.end_line).join("\n"));
});

Deno.test("too much text is refused before any is read", async () => {
  using repo = new Repo({ "a.ts": "x".repeat(200) });
  const index = openIndex(repo.root, { max_index_bytes: 100 });
  await assertRejects(() => index.search("x"), Error, "over the limit of 100 B");
});

Deno.test("property: an updated index ranks as a fresh one does", async () => {
  const random = new Random(2);
  const words = ["alpha", "betaGamma", "delta_x", "重试", "function omega() {", "\n", "\n", "\r\n"];
  using repo = new Repo();
  const updated = openIndex(repo.root);
  for (let round = 0; round < 40; round++) {
    const path = `${random.pick(["a", "b", "alpha/c", "d", "e"])}.ts`;
    if (repo.has(path) && random.below(3) === 0) Deno.removeSync(repo.at(path));
    else repo.write({ [path]: random.many(0, 600, () => random.pick(words)).join(" ") });
    const query = random.pick(["alpha gamma", "omega", "重试 delta"]);
    const hits = await updated.search(query);
    Deno.removeSync(repo.at(".ibid"), { recursive: true });
    assertEquals(hits, await openIndex(repo.root).search(query));
  }
});
