import { assertEquals } from "@std/assert";
import { checkCitations } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { citationOf } from "../system/excerpts.ts";
import { withWarnings } from "../system/warnings.ts";
import { hasFailed, isSupported } from "./references.ts";
import { Seen } from "./seen.ts";

const FILES = {
  "src/upload.ts": "export const PORT = 8080;\n\nexport function retryUpload(job) {\n" +
    "  throw new Error(job.name);\n}\n",
  "src/queue.ts": "// Duplicate jobs collapse into a single pass.\nfunction run() {\n" +
    "  a();\n".repeat(19) + "  dedupe();\n}\n",
  "old/upload.ts": numberedLines(40),
  "docs/cli.py": "def helper():\n    pass\n",
  "cli.py":
    'import argparse\n\nparser.add_argument("--workers", default=16, choices=[16, 32, 64])\n' +
    'mode: Literal["fast", "safe"] = "safe"\n',
  ".git/config": '[remote "origin"]\n\turl = git@example.com:acme/uploader.git\n',
};
const OURS = "https://example.com/acme/uploader/blob";
const LONG = "`retryUpload` (src/upload.ts:3-5) is what the worker calls after a broken " +
  "transfer, and its whole body is";

/** Each text of docs/guide.md with its verdicts. A `!` stands for a warning. */
const CASES = {
  "a relative link starts from the document's folder": {
    "[`retryUpload`](../src/upload.ts#L3)": "✓ src/upload.ts:3",
    "[`retryUpload`](src/upload.ts#L3)": "✓ src/upload.ts:3",
    "[`retryUpload`](/src/upload.ts#L3)": "✓ src/upload.ts:3",
    "[it](cli.py#L3)": "✗ docs/cli.py:3",
    "[it](upload.ts#L3)": "✗ docs/upload.ts:3",
    "[it](./gone.py#L3)": "✗ docs/gone.py:3",
    "[it]: ../src/gone.ts#L3": "✗ src/gone.ts:3",
  },
  "a link's text and address are one citation": {
    "`retryUpload` ([upload.ts:3-5](../src/upload.ts#L3))": "✓ src/upload.ts:3-5",
    "[`upload.ts:30`](../src/upload.ts)": "✗ src/upload.ts:30",
    "In cli.py, `PORT` is on [line 1](../src/upload.ts#L1).": "✓ src/upload.ts:1",
  },
  "dates, pull requests and values are no lines": {
    "Reviewed `src/upload.ts` (2026-04-22).": "",
    "See src/upload.ts 2026-04-22T08:42:17Z, src/upload.ts (22-04-2026).": "",
    "See src/upload.ts [10:30].": "!",
    "Fixed in `src/upload.ts` (1848, merged).": "!",
    "`src/upload.ts` (1,848 lines)": "",
    "Fixed in src/upload.ts#1848.": "!",
    "The port is in `src/upload.ts`: 8080.": "!",
    "`src/upload.ts` (30-60 seconds)": "!",
    "`src/upload.ts` (`MAX_LINES = 500`) caps it, as does src/upload.ts, deadline=30.": "",
    "`src/upload.ts` (3-5)": "· src/upload.ts:3-5",
    "`src/upload.ts` (1, 3)": "· src/upload.ts:1, · src/upload.ts:3",
    "It is here (src/upload.ts: 9).": "✗ src/upload.ts:9",
    "src/upload.ts#L1848": "✗ src/upload.ts:1848",
    "`src/upload.ts`, line 8080": "✗ src/upload.ts:8080",
  },
  "a choice that the line does not pick is not supported": {
    "The `default` of `--workers` is 64 (../cli.py:3).": "· cli.py:3",
    "The `default` of `--workers` is 16 (../cli.py:3).": "✓ cli.py:3",
    "`--workers` takes 32 or 64 (../cli.py:3).": "✓ cli.py:3",
    '`mode` is "fast" (../cli.py:4).': "· cli.py:4",
  },
  "a wrong quotation is not supported, however late it comes": {
    [`${LONG} \`throw new Error(job.reason)\`.`]: "· src/upload.ts:3-5",
    [`${LONG} \`throw new TypeError(job.name)\`.`]: "· src/upload.ts:3-5",
    [`${LONG} \`throw new Error(job.name)\`.`]: "✓ src/upload.ts:3-5",
  },
  "a namesake or a comment's words do not fail a claim": {
    "src/upload.ts is new. See upload.ts:30.": "· old/upload.ts:30",
    "Duplicate jobs collapse into a single pass (src/queue.ts:22).": "· src/queue.ts:22",
  },
  "another repository's file is external": {
    "See [it](https://example.com/a/b/blob/main/src/c.py), where line 9 fails.":
      "external src/c.py:9, !",
    "django/db/query.py:12": "external django/db/query.py:12, !",
    "../../other/src/upload.ts:90": "external ../other/src/upload.ts:90, !",
    "/usr/lib/python3/json/decoder.py:9": "external /usr/lib/python3/json/decoder.py:9, !",
    "[upload.ts:90](https://example.com/a/b/blob/main/src/upload.ts#L90)":
      "external src/upload.ts:90, !",
    [`${OURS}/0a1b2c3d/src/upload.ts#L90`]: "external src/upload.ts:90, !",
  },
  "a made-up or renamed file of this repository is missing": {
    "src/gone.ts:1 gone.ts:1 lib/gone.ts:1": "✗ src/gone.ts:1, ✗ gone.ts:1, ✗ lib/gone.ts:1",
    "transfers/upload.ts:1": "✗ transfers/upload.ts:1",
    "/home/me/clone/src/gone.ts:1": "✗ /home/me/clone/src/gone.ts:1",
    [`${OURS}/main/src/gone.ts#L1`]: "✗ src/gone.ts:1",
  },
};

async function verdictsOn(text, context) {
  const { result, warnings } = await withWarnings(() => checkCitations(text, context));
  const verdicts = result.references.map((one) => {
    const mark = hasFailed(one) ? "✗" : isSupported(one) ? "✓" : "·";
    return `${one.status === "external" ? one.status : mark} ${citationOf(one)}`;
  });
  return [...verdicts, ...warnings.map(() => "!")].join(", ");
}

for (const [name, cases] of Object.entries(CASES)) {
  Deno.test(name, async (t) => {
    using repo = new Repo(FILES);
    const context = { index: openIndex(repo.root), document: "docs/guide.md" };
    for (const [text, expected] of Object.entries(cases)) {
      await t.step(text, async () => assertEquals(await verdictsOn(text, context), expected));
    }
  });
}

Deno.test("a model's answer has no external citations", async () => {
  using repo = new Repo(FILES);
  const context = { index: openIndex(repo.root), seen: new Seen() };
  assertEquals(await verdictsOn("django/db/query.py:12", context), "✗ django/db/query.py:12");
  assertEquals(await verdictsOn("https://example.com/a/b/blob/main/c.py#L1", context), "");
});
