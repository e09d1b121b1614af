import { assert, assertEquals } from "@std/assert";
import { fuzz, PATHS } from "../../testing/fuzz.ts";
import { ImportResolver, importsIn } from "./imports.ts";

const CODE = "\nfrom |\nimport |\nuse |\npub use | import |::|::{|};|crate|super|src|lib|../|b|" +
  "require(|\nmod a;|\npackage p|p.A";

fuzz("imports ignore line endings, and resolve to other known files", CODE, (text, random) => {
  const resolver = new ImportResolver(new Map());
  for (const path of PATHS) resolver.add(path, text, ["A"]);
  const from = random.pick(PATHS);
  const imports = importsIn(from, text);
  assertEquals(importsIn(from, text.replaceAll("\n", "\r\n")), imports);
  for (const path of resolver.resolve(from, imports)) assert(path !== from && PATHS.includes(path));
});

Deno.test("a very long import line is passed over, and the next one is read", () => {
  const long = `from ${"a".repeat(100_000)} import ${"b,".repeat(50_000)}`;
  assertEquals(importsIn("a.py", `${long}\nimport os\n`), ["os"]);
});
