import { assertEquals } from "@std/assert";
import { Repo } from "../../../testing/fixtures.ts";
import { available } from "../../../testing/optional.ts";
import { pagesOf } from "./pdf_layout.ts";

const ignore = !available(["pdftotext", "-v"]);

const LEFT = [
  "Members may borrow up to six books",
  "at a time, and keep each of them for",
  "three weeks before it is due back.",
];
const RIGHT = [
  "The reading room opens at nine on",
  "weekdays and closes at six, except on",
  "public holidays, when it stays shut.",
];
const TABLE = [["Plan", "Seats", "Price"], ["Starter", "3", "12.00"], ["R&D <5>", "10", "40.00"]];
const ROWS = TABLE.map((row) => row.join(" "));

/** Places cells row by row from the height `y`, `across` and `down` points apart. */
const grid = (rows, y, across, down) =>
  rows.flatMap((row, i) => row.map((text, j) => [72 + across * j, y - down * i, text]));
const columns = (y, across) => grid(LEFT.map((line, at) => [line, RIGHT[at]]), y, across, 12);

/** The lines of a page that has each text at its position, in 10-point type. */
async function linesOf(texts) {
  const drawn = texts.map(([x, y, text, turn = "1 0 0 1"]) =>
    `BT /F 10 Tf ${turn} ${x} ${y} Tm (${text}) Tj ET`
  ).join("\n");
  using repo = new Repo({
    "a.pdf": `%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R
  /Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >> >> endobj
4 0 obj <</Length ${drawn.length}>> stream\n${drawn}\nendstream endobj
trailer <</Root 1 0 R>>`,
  });
  const lines = await repo.workspace().readLines("a.pdf");
  return lines.slice(1, lines.indexOf("# Metadata")).filter(Boolean)
    .map((line) => line.replace(/ +/g, " "));
}

Deno.test("a PDF's columns are read in order, however close they are", { ignore }, async () => {
  for (const across of [175, 250]) {
    assertEquals(await linesOf(columns(700, across)), [...LEFT, ...RIGHT]);
  }
});

Deno.test("a PDF's table keeps its rows, also with long cells", { ignore }, async () => {
  assertEquals(await linesOf(grid(TABLE, 700, 160, 20)), ROWS);
  const long = LEFT.map((line, at) => [line, RIGHT[at], `${at}`]);
  assertEquals(await linesOf(grid(long, 700, 200, 12)), long.map((row) => row.join(" ")));
});

Deno.test("a page may have a table between columns, and turned text", { ignore }, async () => {
  for (const down of [12, 20]) {
    const stamp = [40, 600, "Draft of May", "0 1 -1 0"];
    const page = [
      stamp,
      ...columns(700, 175),
      ...grid(TABLE, 640, 120, down),
      ...columns(560, 175),
    ];
    assertEquals(await linesOf(page), [...LEFT, ...RIGHT, ...ROWS, ...LEFT, ...RIGHT, stamp[2]]);
  }
});

Deno.test(
  "a table on its side keeps its rows, whichever way it is turned",
  { ignore },
  async () => {
    const cells = grid(TABLE, 400, 160, 20);
    assertEquals(await linesOf(cells.map(([x, y, text]) => [600 - y, x, text, "0 1 -1 0"])), ROWS);
    assertEquals(await linesOf(cells.map(([x, y, text]) => [y, 700 - x, text, "0 -1 1 0"])), ROWS);
  },
);

Deno.test("a hyphenated word is joined, and Hebrew reads from the right", () => {
  const line = (text, at) =>
    `<line ><word xMin="0" yMin="${12 * at}" xMax="50" yMax="${12 * at + 10}">${text}</word>`;
  const lines = ["a docu-", "ment here", [..."שלום עולם"].reverse().join("")];
  assertEquals(pagesOf(`<page >${lines.map(line).join("")}`), ["a document\nhere\nשלום עולם"]);
});
