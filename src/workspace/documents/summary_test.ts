import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { callTool, Repo } from "../../../testing/fixtures.ts";

const ROWS = Array.from(
  { length: 300 },
  (_, at) => ({ id: at, name: `a, "${at}"`, t: at / 2 - 5 }),
);
const CSV = `id,name,t\n${ROWS.map(({ id, t }) => `${id},"a, ""${id}""",${t}\n`).join("")}`;
const FIELDS = "id: 0 to 299; name: text; t: -5 to 144.5]";

async function summary(path, text) {
  using repo = new Repo({ [path]: text });
  return (await callTool(repo, "read_file", { path })).split("\n").at(-1);
}

Deno.test("a long table is summed up, however it was saved", async () => {
  const savings = [
    ["a.csv", CSV],
    ["a.csv", `${CSV},,\n`.replaceAll("\n", ",\r")],
    ["a.csv", "```csv\n" + CSV + "```\n"],
    ["A.CSV", `\ufeff\r\n${CSV.replaceAll("\n", "\r\n\r\n")}`],
    [
      "a.csv",
      `id;name;t\n${ROWS.map(({ id, t }) => `${id};x;${`${t}`.replace(".", ",")}\n`).join("")}`,
    ],
    ["a.tsv", `id\tname\tt\n${ROWS.map((row) => `${Object.values(row).join("\t")}\n`).join("")}`],
  ];
  for (const [path, text] of savings) {
    assertEquals(await summary(path, text), `[Summary: 300 rows of 3 columns; ${FIELDS}`);
  }
  const titled = await summary("a.csv", `Report,,\n${CSV}Total,,9999\n`);
  assertStringIncludes(
    titled,
    `300 rows of 3 columns, without 1 line above the header, without the total; ${FIELDS}`,
  );
  assertStringIncludes(await summary("a.csv", `${CSV}7\n`), "1 with another number of cells");
});

Deno.test("long JSON and JSON lines are summed up, and short or broken ones are not", async () => {
  const lines = ROWS.map((row) => JSON.stringify(row)).join("\n");
  assertEquals(await summary("a.json", JSON.stringify(ROWS)), `[Summary: 300 rows; ${FIELDS}`);
  assertEquals(await summary("a.jsonl", lines), `[Summary: 300 rows; ${FIELDS}`);
  assertMatch(
    await summary("a.json", JSON.stringify({ v: 1, all: ROWS })),
    /2 keys; v: 1; all: 300 rows; all\[\].id: 0 to/,
  );
  assertMatch(await summary("a.json", lines), /No summary, since this is not valid JSON/);
  assertEquals(await summary("a.json", "[1]"), "1| [1]");
});

Deno.test("a column of grouped numbers gets its true range, or none", async () => {
  const none = "no range, as not every value is clearly a number";
  const columns = [
    [",", "999.74", '"1,300.25"', "999.74 to 1300.25"],
    [";", "999,74", "1.300,25", "999.74 to 1300.25"],
    [";", "−2,5", "1 300,25", "-2.5 to 1300.25"],
    [",", "1.125", "2.250", "1.125 to 2.25"],
    [";", "999", "1.300", none],
    [",", "999", "１３００", none],
    [",", "999.74", "$1300", none],
  ];
  for (const [separator, usual, last, range] of columns) {
    const rows = ["sum", ...Array(300).fill(usual), last].map((cell) => `a${separator}${cell}\n`);
    assertStringIncludes(await summary("a.csv", rows.join("")), `sum: ${range}]`);
  }
});

Deno.test("a table whose lines end in a lone CR has the lines of a clean one", async () => {
  using repo = new Repo({ "a.csv": "id,name\r1,yak\r" });
  const text = await callTool(repo, "read_file", { path: "a.csv" });
  assertEquals(text, "a.csv:1-2\n1| id,name\n2| 1,yak");
});
