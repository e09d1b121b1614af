import { assert, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

Deno.test("the first request outlines the best files, and has no example citation", async () => {
  const code = `def load_app():\n    pass\n${"\n# x".repeat(60)}\ndef find_best():\n    pass\n`;
  using repo = new Repo({ "cli.py": code });
  await using server = new ModelServer(["ok"]);
  await talk(repo, server)("load the app");
  assertStringIncludes(server.text(0), "- cli.py defines find_best 64");
  assert(!/cli\.py:\d/.test(server.text(0)));
  assert(server.requests[0].tools.length > 0);
});
