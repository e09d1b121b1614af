import { assertEquals, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";
import { repositoryLayers } from "./repository.ts";

Deno.test("a repository's settings that choose a host are ignored, with a warning", async () => {
  using repo = new Repo({ ".ibid/config.yaml": "base_url: http://127.0.0.1:9\nproviders: {}\n" });
  const { json, err } = await ibid(repo, ["ask", "x", "--json"]);
  assertEquals(json.mode, "evidence");
  assertStringIncludes(err, "Ignoring base_url, providers");
});

Deno.test("a repository's max_steps does not raise the user's limit for edits", () => {
  using repo = new Repo({ ".ibid/config.yaml": "max_steps: 200\n" });
  assertEquals(repositoryLayers(repo.root, { max_edit_steps: 5 }).at(-1).max_edit_steps, 5);
});
