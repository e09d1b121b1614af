import { assertEquals, assertMatch } from "@std/assert";
import { callTool, numberedLines, Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const PATHS = [
  "src/app/main.py",
  "web/x.js",
  "src/main/java/com/a/B.java",
  "cmd/run.go",
  "src/lib.rs",
  "utils.py",
];
const CODE = Object.fromEntries(PATHS.map((path) => [path, numberedLines(9)]));
const LOG = String.raw`2026-01-01 10:00:00 INFO no error here
2026-01-01 10:00:01 ERROR timeout after 30 ms for 3f2a9c1e-77aa
2026-01-01 10:00:02 ERROR timeout after 45 ms for 00bbccdd-1234
{"level":"warning","msg":"slow"}
[error] other
  File "/srv/deploy/app/main.py", line 2, in run
  File "/usr/lib/python3.11/site-packages/other/utils.py", line 1, in f
ValueError: bad
    at go (C:\ci\web\x.js:3:7)
    at file:///home/ci/node_modules/web/y.js:3:7
	at com.a.B$1.run(B.java:4)
	at org.other.B.run(B.java:5)
	/go/src/example.com/p/cmd/run.go:5 +0x1d
thread 'main' panicked at src/lib.rs:66:5:
`;

Deno.test("a log gives levels, grouped errors, and frames in this repository", async () => {
  using repo = new Repo(CODE);
  for (const input of [LOG, `\ufeff${LOG.replaceAll("\n", "\r\n")}`]) {
    const { json } = await ibid(repo, ["logs", "-", "--json"], { input });
    assertEquals([json.lines, json.levels], [14, { info: 1, error: 3, warn: 1 }]);
    assertEquals(json.errors.map(({ count, line }) => [count, line]), [[2, 2], [1, 5], [1, 8], [
      1,
      14,
    ]]);
    assertEquals(json.frames.map(({ path, text }) => [path, text]), [
      [PATHS[0], "line 2"],
      [PATHS[1], "line 3"],
      [PATHS[2], "line 4"],
      [PATHS[3], "line 5"],
      [PATHS[4], null],
    ]);
  }
});

Deno.test("an ignored log can be named, and what is no log is refused", async () => {
  using repo = new Repo({
    ...CODE,
    ".gitignore": "*.log",
    "a.log": LOG,
    "b.log": new Uint8Array(9),
    ".env": "ERROR",
  });
  const analyze = (path) => callTool(repo, "analyze_log", { path });
  assertMatch(await analyze("a.log"), /2 times.*\n +a.log:2: .*timeout[^]*web\/x.js:3: line 3/);
  assertMatch(await analyze("b.log"), /not UTF-8/);
  assertMatch(await analyze(".env"), /access refused/);
});

Deno.test("a frequent error is found after very many distinct ones, and a huge line", async () => {
  const word = (at) => [...`${at}`].map((digit) => "ghijklmnop"[digit]).join("");
  const noise = Array.from({ length: 12_000 }, (_, at) => `ERROR ${word(at)}\n`).join("");
  using repo = new Repo({ "a.log": `${noise}${"x".repeat(3e6)}\n${"ERROR late\n".repeat(3)}` });
  assertMatch(
    await callTool(repo, "analyze_log", { path: "a.log" }),
    /Errors\n {2}3 times.*\n +a.log:12002: /,
  );
});

Deno.test("crashes count as errors, a level field outranks words, and statuses stay apart", async () => {
  using repo = new Repo({
    "context.go": numberedLines(9),
    "com/a/internal/S.java": numberedLines(9),
  });
  const input = `TypeError [ERR_X]: no
web-1  | ValueError: x
Traceback (most recent call last):
    raise KeyError
subprocess.TimeoutExpired
{"msg":"the INFO page","level":50}
Mon Jan  5 ERROR [req=aZk3Qx] returned 500
Tue Jan 16 ERROR [req=b7Ym] returned 500
Tue Jan 16 ERROR [req=b7Ym] returned 404
\t/usr/lib/go-1.22/src/context/context.go:3
\tat org.b.internal.S.go(S.java:5)`;
  const { json } = await ibid(repo, ["logs", "-", "--json"], { input });
  assertEquals([json.errors.map(({ line }) => line), json.frames], [[7, 1, 2, 5, 6, 9], []]);
});

Deno.test("@- attaches the lines of the traceback in standard input", async () => {
  using repo = new Repo({ "src/app.py": numberedLines(90, "step") });
  await using server = new ModelServer(["ok"]);
  const input = `first\n${"noise\n".repeat(50_000)}  File "/ci/src/app.py", line 50, in run\nlast`;
  await ibid(repo, ["ask", "why? @-", "--base-url", server.url], { allow: ALL, input });
  assertMatch(server.text(0), /50\| step 50[^]*first\n[^]*were cut here[^]*\nlast/);
});
