import { assertEquals, assertMatch } from "@std/assert";
import { callTool, numberedLines, Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { entryOf } from "./lines.ts";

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

Deno.test("a log is summed up for a model, and what is no log is refused", async () => {
  using repo = new Repo({
    ...CODE,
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

const LINES_BY_LEVEL = {
  fatal: [
    "[10:00:04 FTL] Out of disk",
    "crit: Shop.Host[0]",
    "[03-Mar-2026 10:00:01 UTC] PHP Fatal error:  Uncaught",
    "<10>1 2026-03-03T10:00:01Z a b",
  ],
  error: [
    "Mar  3 10:00:01 web1 shopd[411]: error: cannot open the queue",
    "Mar  3 10:00:01 ERROR queue: closed",
    "Mar  3 10:00:01 box daemon.err shopd[4]: closed",
    '{"@mt":"Card declined","@l":"Error"}',
    "03-03 10:00:01.120  411  415 E Checkout: no card",
    "E/Checkout( 411): no card",
    "2026-03-03T10:00:01.1Z stderr F E0303 10:00:01.120 1 sync.go:4] lost",
    "web-1  | fail: Shop.Cart[0]",
    "ERROR | closed",
    '{"msg":"level=info is unknown","level":"error"}',
    String.raw`{"log":"{\"level\":\"error\"}\n","stream":"stdout"}`,
    '{"MESSAGE":"closed","PRIORITY":"3"}',
    "[Tue Mar 03 10:00:01 2026] [core:error] closed",
  ],
  warn: ['{"s":"W","msg":"slow"}', 'ts=1 msg="an ERROR page" lvl=warn', "a.c:3:1: warning: unused"],
  info: ["10:00:01 INFO set level=debug", "2026-03-03 10:00:01, Info  CBS", '{"@t":"1","@m":"a"}'],
  none: ["2026-03-03T10:00:01.1Z stdout F ready", "took the error path", "GET /a/info 200"],
};

Deno.test("a level is found where the common loggers put it, however they spell it", () => {
  for (const [level, lines] of Object.entries(LINES_BY_LEVEL)) {
    for (const line of lines) assertEquals(entryOf(line).level ?? "none", level, line);
  }
});

async function reportOn(log, files = {}) {
  using repo = new Repo({ ...files, "a.log": log });
  return await callTool(repo, "analyze_log", { path: "a.log" });
}

Deno.test("a log with no levels says so, and gives the lines that sound like failures", async () => {
  const log = "started\nlogin failed for 10.0.0.1\nlogin failed for 10.0.0.2\n";
  assertMatch(await reportOn(log), /Errors: unknown[^]*failures\n {2}2 times.*\n +a.log:2: /);
  assertMatch(await reportOn("started\n"), /Errors: unknown/);
});

Deno.test("errors are grouped by their message, in a late field or on the next line", async () => {
  const json = ["no card", "no stock", "no card"].map((msg, at) =>
    JSON.stringify({ level: "error", pad: "x".repeat(500), user: "abc"[at], msg })
  );
  assertMatch(await reportOn(json.join("\n")), /2 times, "no card"[^]*1 time, "no stock"/);
  const dotnet = "fail: Shop[0]\n      No card\nfail: Shop[0]\n      No stock\n";
  assertMatch(await reportOn(dotnet), /1 time, .*No card[^]*1 time, .*No stock/);
});

Deno.test("a Windows path does not end a JSON message", async () => {
  const msg = "cannot open C:\\new\\a\nmore";
  assertMatch(
    await reportOn(JSON.stringify({ level: "error", msg })),
    /"cannot open C:.+new.+a", first/,
  );
});

Deno.test("each error has its innermost frame in this repository", async () => {
  const paths = ["app.py", "app/(shop)/cart/page.tsx", "app/cart/page.tsx", "Cart.cs", "run.go"];
  using repo = new Repo(Object.fromEntries(paths.map((path) => [path, numberedLines(9)])));
  const log = `ERROR request failed
Traceback (most recent call last):
  File "/srv/app.py", line 1, in serve
  File "/srv/app.py", line 2, in pay
  File "/usr/lib/python3.11/json/decoder.py", line 3, in decode
KeyError: 'card'
TypeError: only outside
    at get (/srv/node_modules/a/b.js:1:1)
TypeError: no cart
    at Page (/srv/app/(shop)/cart/page.tsx:7:3)
    at Root (/srv/app/cart/page.tsx:1:3)
System.Exception: empty
   at Shop.Cart.Pay() in /src/Cart.cs:line 4
ERROR alone
INFO run.go:1 ready
panic: nil map

goroutine 1 [running]:
main.run()
\t/src/run.go:5 +0x1d`;
  for (const input of [log, log.replace(/^/gm, "web-1  | "), log.replaceAll("\n", "\r")]) {
    const { json } = await ibid(repo, ["logs", "-", "--json"], { input });
    assertEquals(json.errors.map(({ line, frames: [frame] }) => [line, frame?.path, frame?.text]), [
      [1, "app.py", "line 2"],
      [6, "app.py", "line 2"],
      [7, undefined, undefined],
      [9, paths[1], "line 7"],
      [12, "Cart.cs", "line 4"],
      [14, undefined, undefined],
      [16, "run.go", "line 5"],
    ]);
  }
});

Deno.test("no-break spaces do not hide a level", async () => {
  const line = "Mar  3 10:00:01 web1 shopd[411]: error: cannot open the queue";
  assertMatch(await reportOn(line.replaceAll(" ", "\u00a0")), /^1 line; 1 error/);
});

Deno.test("a progress bar's CR does not shift line numbers", async () => {
  assertMatch(await reportOn("1%\r2%\nERROR full\n"), /a.log:2: ERROR full/);
});

Deno.test("a line that is read only in part is warned of", async () => {
  using repo = new Repo();
  const { json } = await ibid(repo, ["logs", "-", "--json"], { input: "x".repeat(9000) });
  assertEquals(json.warnings, ["Only the first 8000 characters were read of 1 long line."]);
});

Deno.test("one message from many places is one error, with the first of those places", async () => {
  const log = [1, 1, 2, 3, 4, 5, 6].map((line) => `TypeError: no\n    at f (/srv/a.js:${line}:1)`);
  assertMatch(
    await reportOn(log.join("\n"), { "a.js": numberedLines(9) }),
    /7 times.*\n.*\n(.*innermost.*\n +a.js:[1-5]: .*\n){5}.*other innermost frames/,
  );
});

Deno.test("an error that comes seldom among very many others is still counted in full", async () => {
  using repo = new Repo();
  const word = (at) => [...`${at}`].map((digit) => "abcdefghij"[digit]).join("");
  const lines = Array.from(
    { length: 60_000 },
    (_, at) => `ERROR ${at % 6000 ? word(at) : "disk"} failed`,
  );
  const { json } = await ibid(repo, ["logs", "-", "--json"], { input: lines.join("\n") });
  assertEquals([json.errors[0].summary, json.errors[0].count], ["ERROR disk failed", 10]);
});

Deno.test("stray NULs are skipped with a warning, and UTF-16 and gzip are still refused", async () => {
  const text = "INFO start\nERROR disk full\n";
  const gzip = new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"));
  using repo = new Repo({
    "one.log": `a\0${text}`,
    "rotated.log": "\0".repeat(200_000) + text,
    "crashed.log": text.replace("\n", `\n${"\0".repeat(500)}`),
    "wide.log": text.replace(/./gs, "$&\0"),
    "packed.log": await new Response(gzip).bytes(),
  });
  const analyze = (path) => callTool(repo, "analyze_log", { path });
  for (const path of ["one.log", "rotated.log", "crashed.log"]) {
    assertMatch(await analyze(path), /log:2: ERROR disk full[^]*NUL bytes/);
  }
  for (const path of ["wide.log", "packed.log"]) assertMatch(await analyze(path), /not UTF-8/);
});
