import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { Random, Repo } from "../../testing/fixtures.ts";

const filler = (count, indent = "    ") =>
  Array.from({ length: count }, (_, at) => `${indent}step${at}()\n`).join("");
const shown = (hits) => hits.map(({ snippet }) => snippet).join("\n");

Deno.test("a use of a constant comes with its value, also from another file", async () => {
  using repo = new Repo({
    "Limits.java": "class Limits {\n  static final int CEILING_N = 255;\n}\n",
    "Reader.java": "class Reader {\n  void read() {\n    checkNesting(Limits.CEILING_N);\n  }\n}\n",
  });
  const hits = await openIndex(repo.root).search("how is nesting checked?", { budget: 40 });
  assertStringIncludes(shown(hits), "CEILING_N = 255");
});

Deno.test("a file gives several places, each under the header of its definition", async () => {
  const code = `def send():\n${filler(40)}    retry(lemon)\n${filler(40)}\n` +
    `def fetch():\n${filler(40)}    retry(lemon)  # again\n${filler(40)}`;
  using repo = new Repo({ "a.py": code });
  const hits = await openIndex(repo.root).search("lemon retry", { budget: 40 });
  assertEquals(hits.map(({ header }) => header.text).sort(), ["def fetch():", "def send():"]);
});

Deno.test("a comment that matches comes with the code that it describes", async () => {
  const comment = `// Lemons are squeezed here.\n${"// More.\n".repeat(20)}`;
  using repo = new Repo({ "a.go": `${comment}func press() {\n${filler(40)}}\n` });
  assertStringIncludes(shown(await openIndex(repo.root).search("squeezed lemons")), "func press");
});

Deno.test("a question's words find the code's abbreviations", async () => {
  using repo = new Repo({
    "a.py": `${filler(40, "")}url = 1\n${filler(40, "")}MAX_URL = 9\n${filler(40, "")}`,
  });
  const [best] = await openIndex(repo.root).search("what is the maximum url?");
  assertStringIncludes(best.snippet, "MAX_URL = 9");
});

Deno.test("property: hits are the file's own lines, never overlap, and keep every limit", async () => {
  const random = new Random(5);
  const rows = ["def alpha():", "    beta(MAX_X)", "MAX_X = 1", "", "# alpha", "    if x:", "  }"];
  for (let round = 0; round < 60; round++) {
    const lines = random.many(1, 150, () => random.pick(rows));
    using repo = new Repo({ "a.py": `${lines.join("\n")}\n` });
    const limits = { limit: 1 + random.below(9), lines: 1 + random.below(20) };
    const budget = random.pick([undefined, 30]);
    const query = random.pick(["alpha", "where is beta?"]);
    const hits = await openIndex(repo.root).search(query, { ...limits, budget });
    const taken = hits.flatMap(({ start_line, end_line, snippet }) => {
      assertEquals(snippet, lines.slice(start_line - 1, end_line).join("\n"));
      assert(end_line - start_line < limits.lines, `round ${round}: a hit is too long`);
      return snippet.split("\n").map((_, at) => start_line + at);
    });
    assertEquals(new Set(taken).size, taken.length, `round ${round}: hits overlap`);
    assert(hits.length <= limits.limit && taken.length <= (budget ?? Infinity), `round ${round}`);
  }
});

Deno.test("the lines that lead up to an error come with that error", async () => {
  const code = `def send():\n${filler(40)}    squeeze(lemon)\n${filler(5)}    raise Sour()\n`;
  using repo = new Repo({ "a.py": code + filler(40) });
  const hits = await openIndex(repo.root).search("squeeze lemon", { budget: 12 });
  assertStringIncludes(shown(hits), "raise Sour()");
});

Deno.test("a question that names a case prefers the code that tests for it", async () => {
  const code = `def send():\n${filler(40)}    log(lemon)\n${filler(40)}    if lemon: stop()\n`;
  using repo = new Repo({ "a.py": code + filler(40) });
  const [best] = await openIndex(repo.root).search("what if it is a lemon?", { budget: 40 });
  assertStringIncludes(best.snippet, "if lemon");
});
