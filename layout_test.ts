import { assertEquals } from "@std/assert";
import { openIndex } from "./rag.ts";
import { mapFiles } from "./rag/map.ts";

const TIERS = ["main", "cli", "server", "agent", "tools", "rag", "workspace", "config"];
const { workspace } = openIndex(import.meta.dirname);
const tierOf = (path) => TIERS.indexOf(path.split(/[/.]/)[0]);

Deno.test("imports run one way", async () => {
  const product = (await mapFiles(workspace)).filter(({ path }) =>
    tierOf(path) >= 0 && !path.endsWith("_test.ts")
  );
  const upward = product.flatMap(({ path, imports }) => {
    return imports.filter((to) =>
      to.endsWith(".ts") && to !== "cli/status.ts" && tierOf(to) < tierOf(path)
    ).map((to) => `${path} -> ${to}`);
  });
  assertEquals([product.length > 50, upward], [true, []]);
});

Deno.test("the manual's links lead somewhere", () => {
  const pages = workspace.list().filter(({ path }) => /^(README|docs\/.*)\.md$/.test(path));
  const broken = pages.flatMap(({ path }) => {
    const links = workspace.readText(path).match(/(?<=\]\()(?!https?:)[^)#]+/g) ?? [];
    return links.map((link) => workspace.locate(`${path}/../${link}`))
      .filter((target) =>
        !workspace.lastListed().some((file) => `${file.path}/`.startsWith(`${target}/`))
      );
  });
  assertEquals(broken, []);
});
