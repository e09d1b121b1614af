import { assert } from "@std/assert";
import { fuzz, PATHS } from "../../testing/fuzz.ts";
import { frameResolver, framesIn } from "./frames.ts";
import { entryOf, groupOf, messageIn } from "./lines.ts";

const LOG = `${PATHS.join("|")}|File "|", line 3|at |p.A.run(A.java:3)|:12|ERROR|level=|"level":|` +
  "50|TypeError: |2026-01-01|status 500|Mar|node_modules/|/go/|site-packages/|C:\\";

fuzz("a log line has a known level, and frames in known files", LOG, (text) => {
  const resolve = frameResolver(PATHS);
  for (const line of text.split("\n")) {
    const entry = entryOf(line);
    const { level } = entry;
    assert(level === undefined || /^[a-z]+$/.test(level));
    assert(groupOf(messageIn(entry)).length <= line.length);
    for (const frame of framesIn(line)) {
      assert(frame.line >= 0 && [undefined, ...PATHS].includes(resolve(frame.path)));
    }
  }
});
