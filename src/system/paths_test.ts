import { assertThrows } from "@std/assert";
import { realFolder } from "./paths.ts";

Deno.test("a folder that needs every grant, as a Windows share does, names the flag", () => {
  const { statSync } = Deno;
  Deno.statSync = () => {
    throw new Deno.errors.NotCapable("Requires all access");
  };
  try {
    assertThrows(() => realFolder("."), Error, "Run Deno with --allow-all");
  } finally {
    Deno.statSync = statSync;
  }
});
