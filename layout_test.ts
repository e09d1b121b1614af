// The rules that make ibid easy to audit. docs/audit.md explains each.
import { assert, assertEquals } from "@std/assert";
import { openIndex } from "./rag.ts";
import { resolve } from "./workspace/system.ts";
import { splitLines } from "./workspace/text.ts";

const { workspace } = openIndex(import.meta.dirname);
const paths = workspace.list().map(({ path }) => path);
const product = paths.filter((path) =>
  /\.[jt]s$/.test(path) && !/_test\.ts$|^(bench|testing|examples|extras\/server\/page)\//.test(path)
);
const isExtra = (path) => path.startsWith("extras/");
const core = product.filter((path) => !isExtra(path));
const codeOf = (path) => workspace.readText(path).replace(/\/\*\*[^]*?\*\/|^\s*\/\/.*/gm, "");

/** Static, dynamic and type-only imports alike. */
function importsOf(path) {
  return [...codeOf(path).matchAll(/(?:from |import\(|^import )\s*"([^"]+)"/gm)]
    .map(([, name]) => name[0] === "." ? resolve(`/${path}/../${name}`).slice(1) : name);
}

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

Deno.test("the core takes nothing from the extras but their list, at the top level", () => {
  const crossings = core.flatMap((path) =>
    importsOf(path).filter((to) => isExtra(to) && (to !== "extras/mod.ts" || path.includes("/")))
      .map((to) => `${path} -> ${to}`)
  );
  assertEquals(crossings, []);
});

Deno.test("the product imports only the standard library", () => {
  const foreign = product.flatMap(importsOf).filter((name) => !paths.includes(name));
  assertEquals(
    foreign.filter((name) =>
      !/^(@std\/|node:(async_hooks|fs|https?|process|readline|util|vm)$)/.test(name)
    ),
    [],
  );
});

const POWERS = {
  sends: [/\b(fetch|WebSocket|EventSource|createHttpClient)\b|Deno\.connect|node:http/, [
    "model/http.ts",
  ]],
  listens: [/Deno\.(serve|listen)/, ["extras/server/http.ts"]],
  "runs a program": [/Deno\.(Command|spawn|run|dlopen)|new Worker\b/, [
    "extras/shared/programs.ts",
  ]],
  writes: [
    /Deno\.(write|remove(?!Signal)|rename|mkdir|create(?!Http)|copy|ch(mod|own)|(sym)?link|truncate|makeTemp|utime)|\b(append|write|create(New)?): true/,
    ["extras/setup/user_file.ts", "workspace/store.ts", "workspace/writes.ts"],
  ],
};

for (const [power, [pattern, allowed]] of Object.entries(POWERS)) {
  Deno.test(`only the named code ${power}`, () => {
    assertEquals(
      product.filter((path) => pattern.test(codeOf(path)) && !allowed.includes(path)),
      [],
    );
  });
}

Deno.test("the core keeps to its size, and the loop to its length", () => {
  const lengthOf = (path) => splitLines(workspace.readText(path)).length;
  const lines = core.reduce((sum, path) => sum + lengthOf(path), 0);
  assert(core.length <= 55, `The core has ${core.length} files.`);
  assert(lines <= 6500, `The core has ${lines} lines. Move what is optional into an extra.`);
  assert(lengthOf("agent.ts") < 250);
});

Deno.test("the README's reading list names every file of the core", () => {
  const readme = workspace.readText("README.md");
  assertEquals(core.filter((path) => !readme.includes(`](${path})`)), []);
});

Deno.test(
  "the manual's links lead somewhere",
  { ignore: !paths.includes("extras/verify/mod.ts") },
  () => {
    const broken = paths.filter((path) => /^(README|docs\/.*)\.md$/.test(path)).flatMap((path) => {
      const links = workspace.readText(path).match(/(?<=\]\()(?!https?:)[^)#]+/g) ?? [];
      return links.filter((link) => !workspace.has(`${path}/../${link}`)).map((to) =>
        `${path}: ${to}`
      );
    });
    assertEquals(broken, []);
  },
);
