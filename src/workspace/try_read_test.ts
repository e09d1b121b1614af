import { assert, assertEquals, assertMatch } from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";
import { withWarnings } from "../system/warnings.ts";
import { tryReadLines } from "./try_read.ts";

Deno.test("a file that cannot be read gives a warning, unless it is gone", async () => {
  using repo = new Repo({ "a.py": new Uint8Array(99) });
  const read = (path) => withWarnings(() => tryReadLines(repo.workspace(), path));
  assertMatch((await read("a.py")).warnings[0], /Left out: a\.py is not UTF-8/);
  assertEquals(await read("gone.py"), { result: undefined, warnings: [] });
});

Deno.test("a frame in an unreadable file is not said to be past its end", async () => {
  using repo = new Repo({ "job.py": numberedLines(20) });
  const input =
    'Traceback (most recent call last):\n  File "job.py", line 6, in run\nKeyError: 1\n';
  // Root can read a file of any mode, but not one that is too large.
  Deno.truncateSync(repo.at("job.py"), 33_000_000);
  Deno.chmodSync(repo.at("job.py"), 0);
  const { out, err } = await ibid(repo, ["logs", "-"], { input });
  assertMatch(out, /job\.py:6: \(the file cannot be read\)/);
  assert(!out.includes("past the end"));
  assertEquals(err.match(/Left out: .*job\.py/g)?.length, 1, err);
});
