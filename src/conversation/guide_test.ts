import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";

Deno.test("CLAUDE.md is read where there is no AGENTS.md", async () => {
  using repo = new Repo({ "CLAUDE.md": "Use tabs." });
  await using server = new ModelServer(["ok"]);
  await talk(repo, server)();
  assertStringIncludes(server.text(-1), "Use tabs.");
  repo.write({ "AGENTS.md": "Use spaces." });
  await talk(repo, server)();
  assert(!server.text(-1).includes("Use tabs."));
});

const PACKAGES = {
  "packages/web/AGENTS.md": "Web rule.\n",
  "packages/web/steps.py": "def climb():\n    return 1\n",
  "packages/api/AGENTS.md": "Api rule.\n",
};
const rulesIn = (text) => text.match(/\w+ rule\./g);

Deno.test("a package's guide comes once with an attached file, also in mid-turn", async () => {
  using repo = new Repo(PACKAGES);
  const read = call(["read_file", { path: "packages/web/steps.py" }]);
  for (
    const [question, ...typed] of [["@packages/web/steps.py"], ["zzz", "@packages/web/steps.py"]]
  ) {
    await using server = new ModelServer([read, "ok"]);
    await talk(repo, server)(question, { steering: () => typed.splice(0) });
    for (const at of [0, 1]) {
      assertEquals(server.text(at).split("describes its conventions").length, 2);
    }
    assertStringIncludes(server.text(0), "Web rule.");
  }
});

Deno.test("a package's guide comes with a skill's file, symbol or folder", async () => {
  using repo = new Repo(PACKAGES);
  for (const subject of ["packages/web/steps.py", "climb", "packages/web"]) {
    await using server = new ModelServer(["ok"]);
    await ibid(repo, ["explain", subject, "--base-url", server.url], { allow: ALL });
    assertEquals(rulesIn(server.text(0)), ["Web rule."], subject);
  }
});

Deno.test("the user is told of a guide that git ignores, and how to send it", async () => {
  using repo = new Repo({ ...PACKAGES, "AGENTS.md": "Own rule.\n", ".gitignore": "AGENTS.md\n" });
  await using server = new ModelServer(["ok"]);
  const { notices } = await talk(repo, server)("@packages/web/steps.py");
  assertEquals(rulesIn(server.text(-1)), null);
  assertEquals(notices.match(/\S+(?= is ignored by git)/g), [
    "AGENTS.md",
    "packages/web/AGENTS.md",
  ]);
  await talk(repo, server, { ignore: ["!AGENTS.md"] })();
  assertEquals(rulesIn(server.text(-1)), ["Own rule."]);
});

Deno.test("the user is told of a guide that links out of the repository", async () => {
  using repo = new Repo({ "../mine.md": "Own rule.\n" });
  Deno.symlinkSync("../mine.md", repo.at("AGENTS.md"));
  await using server = new ModelServer(["ok"]);
  assertStringIncludes((await talk(repo, server)()).notices, "AGENTS.md is outside");
});
