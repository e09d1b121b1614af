import { assert, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

Deno.test("CLAUDE.md is read where there is no AGENTS.md", async () => {
  using repo = new Repo({ "CLAUDE.md": "Use tabs." });
  await using server = new ModelServer(["ok"]);
  await talk(repo, server)();
  assertStringIncludes(server.text(-1), "Use tabs.");
  repo.write({ "AGENTS.md": "Use spaces." });
  await talk(repo, server)();
  assert(!server.text(-1).includes("Use tabs."));
});
