// The rules that make ibid easy to read and to audit. docs/audit.md explains each.
import { assert, assertEquals } from "@std/assert";
import { openIndex } from "../rag.ts";
import { resolve } from "../src/system/paths.ts";

const { workspace } = openIndex(`${import.meta.dirname}/..`);
const paths = workspace.list().map(({ path }) => path);
const product = paths.filter((path) =>
  /\.[jt]s$/.test(path) &&
  !/_test\.ts$|^(bench|scripts|testing|examples|src\/server\/page)\//.test(path)
);
const codeOf = (path) => workspace.readText(path).replace(/\/\*\*[^]*?\*\/|^\s*\/\/.*/gm, "");
const filesWith = (pattern) => product.filter((path) => pattern.test(codeOf(path)));

/** Static, dynamic and type-only imports alike. */
function importsOf(path) {
  return [...codeOf(path).matchAll(/(?:from |import\(|^import )\s*"([^"]+)"/gm)]
    .map(([, name]) => name[0] === "." ? resolve(`/${path}/../${name}`).slice(1) : name);
}

/** Each row may import itself and the rows above it. */
const ROWS = [
  ["src/system/"],
  ["src/settings/", "config.yaml"],
  ["src/workspace/"],
  ["src/model/"],
  ["src/rag/", "rag.ts"],
  ["src/citations/"],
  ["src/structure/", "src/logs/", "src/git/"],
  ["src/tools/", "tools.ts"],
  ["src/agent/", "agent.ts"],
  ["src/rewrite/", "src/verify/"],
  ["src/conversation/"],
  ["src/server/"],
  ["src/cli/"],
  ["main.ts"],
];
const rowOf = (path) => ROWS.findIndex((row) => row.some((start) => path.startsWith(start)));

Deno.test("every file has a subject, and imports only from its own and those above it", () => {
  assertEquals(product.filter((path) => rowOf(path) < 0), []);
  const backwards = product.flatMap((path) =>
    importsOf(path).filter((to) => rowOf(to) > rowOf(path)).map((to) => `${path} -> ${to}`)
  );
  assertEquals(backwards, []);
});

Deno.test("the top level has only the entry points, and every prompt is in prompts/", () => {
  const code = paths.filter((path) => /^[^/]*\.ts$/.test(path));
  assertEquals(code, ["agent.ts", "main.ts", "main_test.ts", "rag.ts", "tools.ts"]);
  assertEquals(paths.filter((path) => /^src\/.*\.md$/.test(path)), []);
});

Deno.test("no state hides in a module's own collection", () => {
  assertEquals(
    filesWith(/^(export )?(const|let) \w+ = (new (Weak)?(Map|Set)(<.*>)?\(\)|\[\]);/m),
    [],
  );
});

Deno.test("imports have no cycle", () => {
  const done = new Set();
  const visit = (path, trail) => {
    assert(!trail.includes(path), `A cycle: ${[...trail, path].join(" -> ")}`);
    if (done.has(path) || !product.includes(path)) return;
    for (const next of importsOf(path)) visit(next, [...trail, path]);
    done.add(path);
  };
  for (const path of product) visit(path, []);
});

Deno.test("the product imports only the standard library", () => {
  const foreign = product.flatMap(importsOf).filter((name) => !paths.includes(name));
  const isStandard = (name) => /^(@std\/|node:(async_hooks|fs|https?|util|vm)$)/.test(name);
  assertEquals(foreign.filter((name) => !isStandard(name)), []);
});

const EFFECTS = {
  sends: [/\b(fetch|WebSocket|EventSource|createHttpClient)\b|Deno\.connect|node:http/, [
    "src/model/http.ts",
  ]],
  listens: [/Deno\.(serve|listen)/, ["src/server/http.ts"]],
  "runs a program": [/Deno\.(Command|spawn|run|dlopen)|new Worker\b/, ["src/system/programs.ts"]],
  writes: [
    /Deno\.(write|remove(?!Signal)|rename|mkdir|create(?!Http)|copy|ch(mod|own)|(sym)?link|truncate|makeTemp|utime)|\b(append|write|create(New)?): true/,
    [
      "src/settings/save.ts",
      "src/system/store.ts",
      "src/workspace/in_place.ts",
      "src/workspace/writes.ts",
    ],
  ],
};

for (const [effect, [pattern, allowed]] of Object.entries(EFFECTS)) {
  Deno.test(`only the named code ${effect}`, () => assertEquals(filesWith(pattern), allowed));
}

Deno.test("the manual's links and source paths lead somewhere", () => {
  const pages = paths.filter((path) => /^(README|CHANGELOG|docs\/.*)\.md$/.test(path));
  const broken = pages.flatMap((page) => {
    const text = workspace.readText(page);
    const links = text.match(/(?<=\]\()(?!https?:)[^)#]+/g)?.map((link) => `${page}/../${link}`);
    const subjects = ROWS.flat().filter((start) => start.startsWith("src/")).join("|");
    const named = text.match(RegExp(`(${subjects})[\\w/]+\\.ts`, "g"));
    return [...links ?? [], ...named ?? []].filter((path) => !workspace.has(path));
  });
  assertEquals(broken, []);
});

Deno.test("the tour of the loop quotes the real code", () => {
  const flat = (code) => code.replace(/\s+/g, " ").trim();
  const source = flat(workspace.readText("agent.ts") + workspace.readText("tools.ts"));
  const blocks = [...workspace.readText("docs/agent-loop.md").matchAll(/^```ts\n([^]*?)^```/gm)];
  const quotes = blocks.flatMap(([, code]) => code.split("// …")).map(flat);
  assert(quotes.length > 3);
  assertEquals(quotes.filter((quote) => !source.includes(quote)), []);
});
