import { assert, assertEquals, assertThrows } from "@std/assert";
import { Random, Repo } from "../../testing/fixtures.ts";
import { unifiedDiff } from "./diff.ts";
import { replace as replaceIn } from "./replace.ts";

const replace = (text, old, by) => replaceIn(text, { path: "a.txt", old, new: by }).text;
const randomLine = (random) =>
  random.many(0, 3, () => random.pick([..."ab \t-+\\é😀", "$&"])).join("");
const randomText = (random, most = 30) =>
  random.pick(["", "", "\ufeff"]) +
  random.many(0, most, () => randomLine(random) + random.pick(["\n", "\n", "\r\n"])).join("") +
  random.pick(["", "end"]);

Deno.test("endings and a byte-order mark are kept, and new text is literal", () => {
  assertEquals(replace("a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb"), "a\r\nx\r\nb\r\nc\r\n");
  assertEquals(replace("a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nC\nD"), "a\r\nb\nC\r\nD\r\n");
  assertEquals(replace("a\r\nb\nc\nd\r\n", "a\nb\nc\nd", "A\nb\nc\nD"), "A\r\nb\nc\nD\r\n");
  assertEquals(replace("\ufeffa", "a", "$& $1 \\n"), "\ufeff$& $1 \\n");
});

Deno.test("no match, or several, is refused", () => {
  assertThrows(() => replace("a b a", "a", ""), Error, "matches 2 places");
  assertThrows(() => replace("aaa", "aa", ""), Error, "matches 2 places");
  assertThrows(() => replace("one", "two", ""), Error, "is not in a.txt");
  assertThrows(() => replace("a", "", "b"), Error, "exists");
  assertThrows(() => replace(undefined, "a", "b"), Error, "does not exist");
});

Deno.test("property: what lies outside the match never changes", () => {
  const random = new Random(5);
  for (let round = 0; round < 1000; round++) {
    const [head, tail] = [randomText(random), randomText(random)];
    const [old, by] = [`<${randomText(random, 4)}>`, randomText(random, 4)];
    const edited = replace(head + old + tail, old.replaceAll("\r\n", "\n"), by);
    assert(edited.startsWith(head) && edited.endsWith(tail));
    const middle = edited.slice(head.length, edited.length - tail.length);
    assertEquals(middle.replaceAll("\r\n", "\n"), by.replaceAll("\r\n", "\n"));
  }
});

Deno.test("property: every diff applies with git", async () => {
  const random = new Random(6);
  using repo = new Repo();
  const wanted = new Map();
  let patch = "";
  for (let round = 0; round < 300; round++) {
    const path = `${random.pick(["a", "d/b c", '"q\\', "资料/说明"])}${round}.txt`;
    const before = random.below(8) ? randomText(random, 60) : undefined;
    const lines = before?.split(/(?<=\n)/) ?? [""];
    const after = lines.map((line) => random.below(12) ? line : randomText(random, 2)).join("");
    if (after === before) continue;
    if (before !== undefined) repo.write({ [path]: before });
    wanted.set(path, after);
    patch += await unifiedDiff(path, before, after);
  }
  repo.write({ "../all.patch": patch });
  repo.git("apply", "--whitespace=nowarn", "../all.patch");
  for (const [path, after] of wanted) {
    assertEquals(Deno.readFileSync(repo.at(path)), new TextEncoder().encode(after), path);
  }
});
