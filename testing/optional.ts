/** Tests that need a program beyond Deno say so and are skipped, except where nothing may be. */
import { attempt } from "../src/system/errors.ts";

/** Whether every command works. With REQUIRE_ALL_TOOLS set, as in CI, one that does not is an error. */
export function available(...commands: string[][]): boolean {
  const missing = commands.filter(([program, ...args]) => {
    return !attempt(() => new Deno.Command(program, { args }).outputSync().success);
  }).map((command) => command.join(" "));
  if (missing.length === 0) return true;
  if (Deno.env.get("REQUIRE_ALL_TOOLS")) throw new Error(`These failed: ${missing.join("; ")}`);
  console.warn(`Skipping the tests that need: ${missing.join("; ")}`);
  return false;
}
