import { assert, assertEquals } from "@std/assert";
import { parseMarkdown } from "./markdown.js";

const show = (nodes) =>
  nodes.map(({ type, text, children, url, path }) => {
    if (type === "text") return text;
    return `<${type}${url ? ` ${url}` : path ? ` file ${path}` : ""}|${text ?? show(children)}>`;
  }).join("");
const citing = (text, ...cited) =>
  cited.map((one) => ({ spans: [[text.indexOf(one), text.indexOf(one) + one.length]] }));
const depthOf = (nodes) =>
  nodes.reduce((most, one) => Math.max(most, 1 + depthOf(one.children)), 0);
const all = (nodes) => nodes.flatMap((one) => [one, ...all(one.label ?? []), ...all(one.children)]);

const INLINE = {
  "__two words__": "<strong|two words>",
  "[app/[id]/a.ts](https://x.y)": "<link https://x.y|app/[id]/a.ts>",
  "**bold `*args` too**": "<strong|bold <code|*args> too>",
  "*a* _b_ ~~c~~ ***d***": "<emphasis|a> <emphasis|b> <strike|c> <emphasis|<strong|d>>",
  "**a *b* c**, **src/**": "<strong|a <emphasis|b> c>, <strong|src/>",
  "这是**粗体**的": "这是<strong|粗体>的",
  "`` a`b `` and ` alone": "<code|a`b> and ` alone",
  "\\*a\\* `\\*` C:\\dir": "*a* <code|\\*> C:\\dir",
  "[a *b*](https://x.y/z_(1))": "<link https://x.y/z_(1)|a <emphasis|b>>",
  "![a](http://x.y/a.png)": "<link http://x.y/a.png|a>",
  "[a](src/my%20a.py#top), [b](Makefile)": "<link file src/my a.py|a>, <link file Makefile|b>",
  "See https://x.y/a_b_.c.": "See <link https://x.y/a_b_.c|https://x.y/a_b_.c>.",
};
for (const [text, tree] of Object.entries(INLINE)) {
  Deno.test(`inline: ${text}`, () => assertEquals(show(parseMarkdown(text)[0].children), tree));
}

Deno.test("names, globs, sums, HTML and other links stay as they are", () => {
  for (
    const text of [
      "snake_case_name and self._a or b_, _private",
      "pkg/__init__.py has __all__",
      "*args and **kwargs",
      "2*3*4, a * b * c and 2**3**4",
      "*.ts, src/*.js and **/*.md",
      "<b>x</b> [a](javascript:alert(1)) list[0](x)",
      "a<br>b [c](//host/d) [e](#top) handlers[name](request.body)",
    ]
  ) assertEquals(show(parseMarkdown(text)), `<paragraph|${text}>`);
});

const BLOCKS = {
  "1. ```js\n   a\n   ```\n2. b\n\nc": "<list|<item|<fence|a>><item|<paragraph|b>>><paragraph|c>",
  "a\n## b\nc\n---": "<paragraph|a><heading|b><paragraph|c><rule|>",
  "1. a\n   - b\n\n2. c":
    "<list|<item|<paragraph|a><list|<item|<paragraph|b>>>><item|<paragraph|c>>>",
  "> a\n> > b": "<quote|<paragraph|a><quote|<paragraph|b>>>",
  "x\n| a | b |\n|--|-:|\n| `c|d` | e\\|f |\n|| g |":
    "<paragraph|x><table|<row|<cell|a><cell|b>><row|<cell|<code|c|d>><cell|e|f>><row|<cell|><cell|g>>>",
  "| a<br>b `<br>` |\n|-|": "<table|<row|<cell|a\nb <code|<br>>>>>",
  "````md\n```\n# *a*\n```\n````": "<fence|```\n# *a*\n```>",
  "1. a\n  ```\n  if x:\n\n      y\n  ```": "<list|<item|<paragraph|a><fence|if x:\n\n    y>>>",
  "```\nnever closed": "<fence|never closed>",
  "a\n\n    *b*\n      c\n\nd": "<paragraph|a><fence|*b*\n  c><paragraph|d>",
};
for (const [text, tree] of Object.entries(BLOCKS)) {
  Deno.test(`blocks, also with CRLF and a byte-order mark: ${JSON.stringify(text)}`, () => {
    assertEquals(show(parseMarkdown(text)), tree);
    assertEquals(show(parseMarkdown(`\ufeff${text.replaceAll("\n", "\r\n")}`)), tree);
  });
}

Deno.test("citations are nodes, and change nothing around them", () => {
  const cases = [
    ['```\nlog("failed (a.py:12)")\n```', "a.py:12", '<fence|log("failed (<citation|a.py:12>)")>'],
    ["`a.py`:3 x", "a.py`:3", "<paragraph|<code|<citation|a.py>><citation|:3> x>"],
    ["[it](a.py#L3)", "a.py#L3", "<paragraph|it (<citation|a.py#L3>)>"],
    ["[a.py:3](a.py)", "a.py:3", "<paragraph|<citation|a.py:3>>"],
    ["_a_/b.py:1", "_a_/b.py:1", "<paragraph|<citation|_a_/b.py:1>>"],
  ];
  for (const [text, cited, tree] of cases) {
    const nodes = parseMarkdown(text, citing(text, cited));
    assertEquals(show(nodes), tree);
    assertEquals(all(nodes).filter(({ isLast }) => isLast).length, 1);
  }
});

Deno.test("very many citations and code spans are all kept", () => {
  const spans = Array.from({ length: 28_000 }, (_, at) => [at * 7, at * 7 + 6]);
  const text = "a.py:1 ".repeat(28_000) + "`x` ".repeat(50_000);
  const types = Map.groupBy(parseMarkdown(text, [{ spans }])[0].children, ({ type }) => type);
  assertEquals([types.get("citation").length, types.get("code").length], [28_000, 50_000]);
});

Deno.test("deep nesting gives a shallow tree", () => {
  for (
    const [open, close] of [["> ", ""], ["- ", ""], ["*a _b ", " c_ d*"], ["[", "](http://a)"]]
  ) {
    assert(depthOf(parseMarkdown(`${open.repeat(5000)}x${close.repeat(5000)}`)) < 70, open);
  }
});

Deno.test("fuzz: no word is lost, doubled or moved, and each link is http", () => {
  const pieces = [
    ..."*_`~[]()|\\>#-!: \t\n\n\n".split(""),
    ...["**", "```", "\n- ", "\n  ", "\n1. ", "\n|-|-|\n", "\r\n", "](http://h)", "](js:h)", "😀"],
  ];
  let seed = 16;
  const random = (below) => (seed = seed * 48271 % 2147483647) % below;
  for (let round = 0; round < 2000; round++) {
    let words = 0;
    const next = () => random(3) ? pieces[random(pieces.length)] : `W${words++}W`;
    const text = Array.from({ length: 40 }, next).join("");
    const start = random(text.length);
    const nodes = all(parseMarkdown(text, [{ spans: [[start, start + random(9)]] }]));
    const kept = nodes.map((one) => one.text ?? "").join("");
    assertEquals(kept.match(/W\d+W/g), text.match(/W\d+W/g), JSON.stringify(text));
    assert(nodes.every(({ url }) => url === undefined || /^https?:\/\//.test(url)));
  }
});
