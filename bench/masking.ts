/**
 * Prints each line that masking changes in the given folders, and how its time grows with a text.
 *
 *     deno run -A bench/masking.ts FOLDER...
 */
import { globSync, statSync } from "node:fs";
import { credentialsIn } from "../src/system/credentials.ts";

const USUAL_SIZE = 200_000;
const HARD_TEXTS = [
  "password",
  "password=",
  'password="',
  "password: a ",
  '"',
  " ",
  "a",
  "://a:",
  "curl ",
  "eyJ-",
  "BEGIN PRIVATE KEY\naB3+",
  "kind: Secret\ndata:\n  a: b\n",
];

const texts: string[] = [];
let [lines, maskedLines] = [0, 0];
for (const path of Deno.args.flatMap((folder) => globSync(`${folder}/**/{*,.env*}`))) {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
  const text = Deno.readTextFileSync(path);
  if (text.includes("\0")) continue;
  texts.push(text);
  const edges = [0, ...credentialsIn(text).flat(), text.length];
  const marked = edges.slice(1).map((end, at) => text.slice(edges[at], end)).join("\0");
  for (const [at, line] of marked.split("\n").entries()) {
    lines++;
    if (!line.includes("\0")) continue;
    maskedLines++;
    const shown = line.replace(/\0(.*?)\0/g, "«$1»").slice(Math.max(0, line.indexOf("\0") - 60));
    console.log(`${path}:${at + 1}: ${shown.trim().slice(0, 130)}`);
  }
}
const rate = (maskedLines / lines * 100_000).toFixed(1);
console.log(`\n${maskedLines} of ${lines} lines are masked, which is ${rate} per 100,000.\n`);

/** The least of five timings of `size` characters of `text`, in milliseconds. */
function timeOf(text: string, size: number): number {
  const sample = text.repeat(Math.ceil(size / text.length)).slice(0, size);
  return Math.min(...Array.from({ length: 5 }, () => {
    const start = performance.now();
    credentialsIn(sample);
    return performance.now() - start;
  }));
}

const all = texts.join("\n");
console.log(
  `The folders are read at ${(all.length / timeOf(all, all.length) / 1000).toFixed()} MB/s.`,
);
for (const text of [all.slice(0, USUAL_SIZE), ...HARD_TEXTS]) {
  const [usual, large] = [USUAL_SIZE, 10 * USUAL_SIZE].map((size) => timeOf(text, size));
  const name = HARD_TEXTS.includes(text) ? JSON.stringify(text) : "The folders' text";
  console.log(
    `${name}: ${usual.toFixed(1)} ms, and ${(large / usual).toFixed(1)} times that at 10x.`,
  );
}
