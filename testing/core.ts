/** Shows that the core stands alone: a copy with no extras must type-check and pass its tests. */
import { openIndex } from "../rag.ts";
import { Repo } from "./fixtures.ts";

// The tests of the release need every extra, so they go too.
const LEFT_OUT = /^(extras|testing\/release)\//;

function deno(cwd: string, ...args: string[]): void {
  const options: Deno.CommandOptions = { args, cwd, stdout: "inherit", stderr: "inherit" };
  if (!new Deno.Command(Deno.execPath(), options).outputSync().success) {
    throw new Error(`With no extras, deno ${args.join(" ")} failed.`);
  }
}

const { workspace } = openIndex(`${import.meta.dirname}/..`);
using copy = new Repo({ "extras/mod.ts": "export const EXTRAS = [];\n" });
for (const { path } of workspace.list()) {
  if (LEFT_OUT.test(path)) continue;
  copy.write({ [path]: Deno.readFileSync(`${workspace.root}/${path}`) });
}
deno(copy.root, "check", "main.ts");
deno(copy.root, "task", "test", ...Deno.args);
