import { assertMatch } from "@std/assert";
import { Repo } from "../testing/fixtures.ts";
import { call, ModelServer } from "../testing/model_server.ts";

Deno.test("the example's tool is offered and run", async () => {
  using repo = new Repo({ "a.txt": "one\ntwo\n" });
  await using server = new ModelServer([call(["count_lines", { path: "a.txt" }]), "Two."]);
  const args = [
    "run",
    "--allow-all",
    `${import.meta.dirname}/custom_tool.ts`,
    server.url,
    "How long?",
  ];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, cwd: repo.root }).output();
  assertMatch(new TextDecoder().decode(stdout), /^count_lines: 2 lines\nTwo\./);
});
