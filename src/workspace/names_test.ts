import { assert, assertEquals, assertMatch } from "@std/assert";
import { callTool, Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";

Deno.test("a name with a control character is left out, escaped, with one warning", async () => {
  const names = ["draft\nmain.py", "a\rb/main.py", "c\u2028main.py", "d\x85main.py"];
  using repo = new Repo(
    Object.fromEntries([...names, "real.py"].map((name) => [name, "rotate_keys()"])),
  );
  for (const args of [["find", "rotate_keys"], ["search", "rotate_keys"], ["tree"]]) {
    const { out, err } = await ibid(repo, args);
    assert(out.includes("real.py") && !out.includes("main.py"), out);
    assertEquals(err.match(/Left out: a\\u000db, .* 1 more \(control character/g)?.length, 1, err);
  }
  assertMatch((await ibid(repo, ["status"])).out, /draft\\u000amain\.py/);
});

Deno.test("a model cannot open such a file, by its name or through a link", async () => {
  using repo = new Repo({ ".gitignore": "*.yml", "a\nb.py": "hunter", "a\nb.yml": "hunter" });
  Deno.symlinkSync("a\nb.py", repo.at("link.py"));
  for (const path of ["a\nb.py", "a\nb.yml", "link.py"]) {
    assertMatch(
      await callTool(repo, "read_file", { path }),
      /a\\u000ab\.\w+ has a control character/,
    );
  }
});
