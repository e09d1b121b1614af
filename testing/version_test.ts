import { assertEquals } from "@std/assert";
import npmPackage from "../package.json" with { type: "json" };
import { VERSION } from "../src/system/version.ts";

Deno.test("the npm package has the version that ibid prints", () => {
  assertEquals(npmPackage.version, VERSION);
});
