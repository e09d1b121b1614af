import { assert, assertEquals } from "@std/assert";
import { Random } from "../../testing/fixtures.ts";
import { fuzz, PATHS } from "../../testing/fuzz.ts";
import { citationOf } from "../system/excerpts.ts";
import { claimsIn } from "./claims.ts";
import { findCitations } from "./formats.ts";

const KNOWN = [
  "src/a.ts",
  "Makefile",
  "资料/说明 一.md",
  "app/[id]/(x)/page.tsx",
  "pkg/__init__.py",
];
const found = (answer) =>
  findCitations(answer, KNOWN)
    .map((one) => citationOf({ ...one, path: one.paths[0] ?? "" })).join(" ");

Deno.test("citations are found in the spellings that models use", () => {
  const cases = {
    "[the loop](src/a.ts#L12-L30)": "src/a.ts:12-30",
    "`src/a.ts`:12, and **./src/a.ts:L3–4**.": "src/a.ts:12 src/a.ts:3-4",
    "a.ts:7:15 and src\\a.ts:8": "src/a.ts:7 src/a.ts:8",
    "`src/a.ts` (lines 3 to 5), src/a.ts, line 9": "src/a.ts:3-5 src/a.ts:9",
    "lines 3-5 of `src/a.ts`.": "src/a.ts:3-5",
    "(src/a.ts:3,8-9, 20)": "src/a.ts:3 src/a.ts:8-9 src/a.ts:20",
    '_src/a.ts:1_, "src/a.ts", line 2 and `src/a.ts` (L9)': "src/a.ts:1 src/a.ts:2 src/a.ts:9",
    "[a](src/a.ts) line 4; line 5 of **src/a.ts**": "src/a.ts:4 src/a.ts:5",
    "src/a.ts, lines 3 through 5 and 9.": "src/a.ts:3-5 src/a.ts:9",
    "Dockerfile:99 src/a.ts:3 - 404 is sent": "Dockerfile:99 src/a.ts:3",
    "app/[slug]/page.tsx:1": "app/[slug]/page.tsx:1",
    "/home/someone/clone/src/a.ts:3": "src/a.ts:3",
    "src/a.ts:3, 20 times": "src/a.ts:3",
    "见src/a.ts:3和资料/说明 一.md:1。": "src/a.ts:3 资料/说明 一.md:1",
    "pkg/\\_\\_init\\_\\_.py:2": "pkg/__init__.py:2",
    "gone.py:1 lib/gone.xyz:2 不在.md:3": "gone.py:1 lib/gone.xyz:2 不在.md:3",
  };
  for (const [answer, expected] of Object.entries(cases)) {
    assertEquals(found(answer), expected, answer);
  }
});

Deno.test("URLs, ports, times and versions are no citations", () => {
  const answer = "http://localhost:8080/a.ts:3 https://example.com/src/a.ts#L3 example.com:443 " +
    "127.0.0.1:80 at 12:30 or 09:15:02, node:20 library/redis:7 ratio 3:1 xs[a.start:10] " +
    "db.internal:5432 2026/12/25:10 api.example.sh:443 Node.js:18";
  assertEquals(found(answer), "");
});

Deno.test("property: any known path, range and wrapping is read back, with its place", () => {
  const random = new Random(3);
  for (let round = 0; round < 500; round++) {
    const [path, start_line] = [random.pick(KNOWN), 1 + random.below(900)];
    const end_line = start_line + random.below(3);
    const range = random.pick([":", ":L", "#L"]) + start_line +
      (end_line > start_line ? random.pick(["-", "–", "-L", " - "]) + end_line : "");
    const [open, close] = random.pick([["", ""], ["`", "`"], ["(", ")"], ["[x](", ")"], [
      "**",
      "**",
    ]]);
    const prefix = random.pick(["", "See ", "At 10:30\n- "]) + open;
    const answer = prefix + path + range + close + random.pick(["", ".", ", so", ": yes"]);
    const span = [prefix.length, (prefix + path + range).length];
    const expected = { paths: [path], start_line, end_line, span, isSure: true, isBare: false };
    assertEquals(findCitations(answer, KNOWN), [expected], answer);
  }
});

Deno.test("lines that stand apart from their file are tied to it", () => {
  const cases = {
    "In `src/a.ts`, the function `lock` (lines 400-410) does that": "src/a.ts:400-410",
    "Saved in `src/a.ts:4-6`, and signed at `:7777`": "src/a.ts:4-6 src/a.ts:7777",
    "【F:src/a.ts†L400-L410】": "src/a.ts:400-410",
    "src/a.ts L400-L410": "src/a.ts:400-410",
    "src/a.ts 第400行": "src/a.ts:400",
    "| File | Lines | Size |\n|---|---|---|\n| `src/a.ts` | 400-410 | 12 |": "src/a.ts:400-410",
    "| src/a.ts | 3-4 | saves |": "src/a.ts:3-4",
    "lines 10 to 20 of app/[id]/(x)/page.tsx": "app/[id]/(x)/page.tsx:10-20",
    "## src/a.ts\n\n- Line 7 opens it.": "src/a.ts:7",
    "On line 9, `src/a.ts` opens it.": "src/a.ts:9",
    "```12:14:src/a.ts\nx\n```": "src/a.ts:12-14",
    '<cite path="src/a.ts" start="3" end="5"/> src/a.ts(12,5)': "src/a.ts:3-5 src/a.ts:12",
    "**File:** src/a.ts\n**Lines:** 400-410": "src/a.ts:400-410",
    '{path="src/a.ts" line_range_start=400 line_range_end=410}': "src/a.ts:400-410",
    '{"file": "src/a.ts", "startLine": 4, "endLine": 6}': "src/a.ts:4-6",
    "| File | Lines |\n|---|---|\n| src/a.ts | 23 |": "",
    "It is set on line 4.": ":4",
    "src/a.ts listens on port :80, with an L2 cache, and calls res.json(200)": "",
  };
  for (const [answer, expected] of Object.entries(cases)) {
    assertEquals(found(answer), expected, answer);
  }
});

const ANSWER = `${PATHS.join("|")}|:3|:4-9|#L2|lines |line 5| to | of |L400|【F:|†|】|第|行|\n- |` +
  "\n```\n|. |`name`|30 seconds|two |1,000|99999999999999999999|](|https://";

fuzz("citations lie within the answer, in order, and each has one claim", ANSWER, (text) => {
  const citations = findCitations(text, PATHS);
  let last = 0;
  for (const { span: [start, end] } of citations) {
    assert(last <= start && start <= end && end <= text.length, `${start}-${end}`);
    last = start;
  }
  assertEquals([...claimsIn(text, citations)].flatMap((claim) => claim.citations), citations);
  for (const cited of citations) assert(cited.start_line >= 0 && cited.end_line >= 0);
});
