import { assertMatch } from "@std/assert";
import { Repo } from "../testing/fixtures.ts";

Deno.test("the example's model gets the search hits, and its citation is checked", async () => {
  using repo = new Repo({ "server.ts": "const PORT = 8080;\n" });
  const args = ["run", "--allow-read", `${import.meta.dirname}/custom_model.ts`, "Which port?"];
  const options = { args, cwd: repo.root, env: { NO_COLOR: "1" } };
  const { stdout } = await new Deno.Command(Deno.execPath(), options).output();
  const printed = new TextDecoder().decode(stdout);
  assertMatch(printed, /^`const PORT = 8080;` \(server\.ts:1\)[^]*status: "verified"/);
});
