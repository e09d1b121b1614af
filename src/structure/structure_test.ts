import { assert, assertEquals, assertMatch } from "@std/assert";
import { callTool, Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";
import { definitionsIn } from "../rag/symbols.ts";
import { withWarnings } from "../system/warnings.ts";
import { mapFiles } from "./map.ts";

Deno.test("each language's definitions are found, and its calls are not", () => {
  const samples = {
    "a.ts":
      "export class A {\n  async b(x: T): U {\n    if (x) {\n    call(x);\nconst c = () => 1;",
    "a.py": "class A(B):\n    async def b(self):\n        call(x)\nc = 1",
    "a.go": "type A struct {\nfunc (a *A) b() {\n\tcall(x)\nfunc c[T any]() {",
    "a.rs": "pub(crate) struct A;\n    pub async fn b() {\n    call(x);\nmacro_rules! c {",
    "a.java": "public final class A {\n  Map<K, V> b(int x) {\n    return call(x);\n  void c();",
    "a.kt": "data class A(val x: Int)\n  suspend fun b() {\n  call(x)\nfun <T> List<T>.c() = 1",
    "a.cs":
      "public sealed class A\n  public async Task<T> b<T>(int x)\n  await call(x);\n  int c() {",
    "a.CPP": "class A : public B {\nstatic int* A::b(int x) {\n  call(x);\n#define c(x) x",
    "a.rb": "module A\n  def self.b(x)\n    call(x)\n  def c?",
    "a.php": "final class A\n  public static function b()\n  call($x);\nfunction c() {",
    "a.swift": "public struct A {\n  mutating func b() {\n  call(x)\n  class func c() {",
    "a.sh": "A() {\nfunction b {\n  call x\nc () {",
    "bin/run": "#!/usr/bin/env python3\nclass A:\n  def b(self):\n    call(x)\nc = 1",
    "a.sql":
      'CREATE TABLE IF NOT EXISTS app."A" (\ncreate or replace view b as\nCREATE INDEX ON t (x);\nCREATE UNIQUE INDEX c ON t (x);',
    "a.tf": 'variable "A" {\n  type = string\nresource "aws_vpc" "b" {\nmodule "c" {',
    "Makefile": "A ?= 1\n.PHONY: b\nb: c\n\tcall: x\nifeq (x,y)\ndefine c",
    "ci/Dockerfile.dev": "ARG A=1\nFROM node:22 AS b\nRUN call\nfrom b as c",
    "a.proto": "message A {\n  string type = 1;\nservice b {\n  rpc c(A) returns (A);",
    "a.graphql": "type A {\n  b(id: ID!): A\n  id: ID\nquery c {\n  call(id: 1) {",
    "a.ps1": "class A {\nFunction global:b {\n  call -x\nfilter c {",
    "CMakeLists.txt": 'option(A "")\nfunction(b x)\n  call(x)\nadd_library(c x.c)',
  };
  for (const [path, code] of Object.entries(samples)) {
    assertEquals(
      definitionsIn(path, code.split("\n")).map(({ name }) => name),
      ["A", "b", "c"],
      path,
    );
  }
});

Deno.test("imports resolve to the repository's files, and outside ones to nothing", async () => {
  const cases = [
    ["web/a.ts", 'import x from "./lib/index.js";\nimport "react";', "web/lib/index.ts"],
    ["src/p/a.py", "import json\nfrom . import b", "src/p/b.py"],
    ["tests/t.py", "from p.b import thing\nimport json", "src/p/b.py"],
    ["main.go", 'import (\n\t"fmt"\n\t"example.com/m/store"\n)', "store/db.go"],
    ["rs/src/main.rs", "use crate::net::Socket;\nuse std::io;", "rs/src/net/mod.rs"],
    ["j/com/x/A.java", "import com.x.y.B;\nimport java.util.List;", "j/com/x/y/B.java"],
    ["c/a.c", '#include "uv.h"\n#include <stdio.h>', "include/uv.h"],
    ["rs/src/a.rs", "use crate::{\n  gone,\n  net::{A, B},\n};", "rs/src/net/mod.rs"],
    ["rs/src/y.rs", "mod kid;", "rs/src/y/kid.rs"],
    ["src/p/c.py", "from . import (\n  gone,\n  b,\n)", "src/p/__init__.py src/p/b.py"],
    ["k/Main.kt", "import com.acme.User", "k/Models.kt"],
    ["cs/A.cs", "using System;\nusing Shop.Models;", "cs/Order.cs"],
    ["bin/a.sh", 'source "$(dirname "$0")/../lib/x.sh"', "lib/x.sh"],
    ["lib/a.rb", "require_relative 'a/b'", "lib/a/b.rb"],
    ["app/A.php", "use App\\Models\\User;", "app/Models/User.php"],
  ];
  const files = cases.flatMap(([from, text, to]) => [[from, text], [to.split(" ")[0], ""]]);
  using repo = new Repo({
    ...Object.fromEntries(files),
    "src/p/__init__.py": "",
    "src/p/json.py": "",
    "go.mod": "module example.com/m",
    "fmt.go": "",
    "j/com/x/y/B.java": "package com.x.y;\nclass B {}",
    "app/Models/User.php": "<?php\nnamespace App\\Models;\nclass User {}",
    "k/Models.kt": "package com.acme\ndata class User(val id: Int)",
    "cs/Order.cs": "namespace Shop.Models;",
  });
  const mapped = await mapFiles(repo.workspace());
  for (const [from, , to] of cases) {
    assertEquals(mapped.find(({ path }) => path === from).imports.sort().join(" "), to, from);
  }
});

const CODE = {
  "store.ts":
    "export function saveUser() {\n  writeRow();\n}\nfunction writeRow() {\n  flush();\n}\nfunction flush() {\n}\n",
  'a"pi.ts':
    'import { saveUser } from "./store.ts";\nfunction onPost() {\n  // saveUser later\n  saveUser();\n}\n',
  "main.ts": 'import "./store.ts";\nonPost();\n',
};

Deno.test("the map puts the most used file first and keeps to its budget", async () => {
  using repo = new Repo(CODE);
  assertMatch(
    await callTool(repo, "repo_map", {}),
    /^store.ts:\n1\| export function saveUser[^]*imports store.ts/,
  );
  const { out } = await ibid(repo, ["map", "--budget", "160"]);
  assert(out.length <= 161);
  assertMatch(out, /^store.ts:[^]*leaves out 2 more files/);
  assertEquals(
    await callTool(repo, "repo_map", { path: 'a"pi.ts' }),
    'a"pi.ts:\n2| function onPost() {',
  );
  const graph = (await ibid(repo, ["tree", "--deps"])).out;
  assertEquals(
    graph,
    'graph LR\n  f0["a#34;pi.ts"]\n  f1["store.ts"]\n  f2["main.ts"]\n  f0 --> f1\n  f2 --> f1\n',
  );
});

Deno.test("a trace follows callers and callees to the given depth", async () => {
  using repo = new Repo(CODE);
  assertEquals(
    (await callTool(repo, "trace", { symbol: "saveUser", depth: 2 })).split("\n").slice(0, -1),
    [
      "Definition",
      "  store.ts:1: export function saveUser() {",
      "Callers",
      "  in onPost",
      '  a"pi.ts:4: saveUser();',
      "    outside any definition",
      "    main.ts:2: onPost();",
      "Callees",
      "  store.ts:4: function writeRow() {",
      "    store.ts:7: function flush() {",
    ],
  );
  assertEquals((await ibid(repo, ["trace", "saveUser", "--json"])).json.callers[0].next, []);
  assertMatch(
    await callTool(repo, "trace", { symbol: "saveUsr" }),
    /No definition.*Nearest: saveUser/,
  );
});

Deno.test("calls are found as each language writes them, and not in long strings", async () => {
  using repo = new Repo({
    "a.sh": "build() {\n  true\n}\nci::deploy() {\n  build\n}\n",
    "a.kt": "fun retry() {}\n@Throws(E::class) fun load() {\n  retry { 1 }\n}\n",
    "a.cs": "public T Parse<T>(int? x) => null;\n[Get] public int Run() {\n  Parse<int>(1);\n}\n",
    "a.py":
      'def first():\n  pass\ndef second(\n) -> int:  # noqa\n  """\nsecond() or first()\n"""\n  f(\n    **first())\n',
  });
  const pairs = [["ci::deploy", "build"], ["load", "retry"], ["Run", "Parse"], ["second", "first"]];
  for (const [caller, callee] of pairs) {
    const traced = async (symbol) => (await ibid(repo, ["trace", symbol, "--json"])).json;
    assertEquals((await traced(caller)).callees.map(({ name }) => name), [callee]);
    assertEquals((await traced(callee)).callers.map(({ name }) => name), [caller]);
  }
});

Deno.test("tree lists the files under their folders", async () => {
  using repo = new Repo({ "src/retry.ts": "retry", "README.md": "# Demo\n" });
  assertEquals((await ibid(repo, ["tree"])).out, "README.md\nsrc/\n  retry.ts\n2 files\n");
});

Deno.test("control codes in a file's name never reach the terminal through tree", async () => {
  using repo = new Repo({ "a\x1b[2Kb\rc\u202ed\x9be.ts": "needle" });
  const { out, err } = await ibid(repo, ["tree"]);
  assert(err.includes("a\\u001b[2Kb"));
  assert(!["\x1b", "\r", "\u202e", "\x9b"].some((code) => (out + err).includes(code)));
});

const importsOf = async (repo, from) =>
  (await mapFiles(repo.workspace())).find(({ path }) => path === from).imports.sort();

Deno.test("an outside import is not linked to a file that only shares its name", async () => {
  const outside = {
    "src/a.rs": "use std::future::ready;\nuse http::Request;",
    "web/a.ts": 'import "@std/http/status";\nimport "react";',
    "c/a.c": "#include <errno.h>",
    "p/a.py": "import json",
    "lib/x/a.rb": 'require "json"',
    "src/A.php": "<?php\nuse Psr\\Http\\Client;",
  };
  const namesakes = "tests/ready.rs src/http.rs http/status.ts web/react.ts include/uv/errno.h " +
    "bench/json.py lib/x/json.rb src/Client.php";
  using repo = new Repo({
    ...outside,
    ...Object.fromEntries(namesakes.split(" ").map((path) => [path, ""])),
  });
  for (const from of Object.keys(outside)) assertEquals(await importsOf(repo, from), [], from);
});

Deno.test("a package of the same repository is found by the name in its manifest", async () => {
  using repo = new Repo({
    "core/Cargo.toml": '[package]\nname = "my-core"',
    "core/src/net.rs": "",
    "app/src/main.rs": "use my_core::net::Socket;",
    "ui/package.json": '{ "name": "@my/ui" }',
    "ui/src/index.ts": "",
    "web/a.ts": 'import "@my/ui";',
  });
  assertEquals(await importsOf(repo, "app/src/main.rs"), ["core/src/net.rs"]);
  assertEquals(await importsOf(repo, "web/a.ts"), ["ui/src/index.ts"]);
});

Deno.test("among many namesakes the nearest is linked, and in a large package the one used", async () => {
  const files = Array.from({ length: 30 }, (_, n) => [
    [`p${n}/src/a.c`, '#include "util.h"'],
    [`p${n}/include/util.h`, ""],
    [`cs/M${n}.cs`, `namespace Shop;\nclass Model${n} {}`],
  ]).flat();
  using repo = new Repo({ ...Object.fromEntries(files), "A.cs": "using Shop;\nnew Model7();" });
  assertEquals(await importsOf(repo, "p17/src/a.c"), ["p17/include/util.h"]);
  assertEquals(await importsOf(repo, "A.cs"), ["cs/M7.cs"]);
});

Deno.test("a table's keys and strings are no uses of a name", async () => {
  const locale = 'x = {\n  uuidV4: "uuidV4",\n};';
  using repo = new Repo({
    "a.ts": "function uuidV4() {}\nclass Schema {}",
    "b.ts": "new Schema();",
    "de.ts": locale,
    "fr.ts": locale,
  });
  assertEquals((await mapFiles(repo.workspace()))[0].symbols[0].name, "Schema");
});

Deno.test("the map names the files of code that it could not read", async () => {
  using repo = new Repo({ "big.ts": "x".repeat(200), "wide.py": "a\0".repeat(40), "ok.ts": "" });
  const { warnings } = await withWarnings(() => mapFiles(repo.workspace({ max_file_bytes: 100 })));
  assertMatch(warnings.join(), /Not mapped: big.ts is over max_file_bytes, wide.py/);
});

Deno.test("a script is mapped, traced and ranked as code", async () => {
  using repo = new Repo({
    "bin/release": "#!/usr/bin/env bash\nsign_build() {\n  true\n}\nsign_build\n",
    "a.ts": "// See sign_build.\n",
  });
  assertMatch(await callTool(repo, "repo_map", {}), /bin\/release:\n2\| sign_build/);
  assertMatch(
    await callTool(repo, "trace", { symbol: "sign_build" }),
    /release:2: .*\nCallers\n.*\n.*release:5/,
  );
  assertMatch((await ibid(repo, ["search", "sign build"])).out, /^\W*bin\/release/);
});

Deno.test("a method is found by its type, and not by a type that is only mentioned", async () => {
  using repo = new Repo({
    "a.rs":
      "impl<S> Router<S>\nwhere\n    S: Clone,\n{\n    fn nest() {}\n}\nimpl From<Router> for PathRouter {\n    fn nest(r: Router) {}\n}\n",
    "a.go": "func (e *Engine) Next(c *Context) {}\nfunc (c *Context) Next() {}\n",
    "a.tf": 'variable "region" {}\noutput "at" {\n  value = var.region\n}\n',
  });
  const places = {
    "Router::nest": "a.rs:5",
    "PathRouter.nest": "a.rs:8",
    "Context.Next": "a.go:2",
    "var.region": "a.tf:1",
  };
  for (const [symbol, place] of Object.entries(places)) {
    assertMatch(
      await callTool(repo, "trace", { symbol }),
      new RegExp(`^Definition\n  ${place}: .*\nCallers`),
    );
  }
});

Deno.test("a target of a Makefile ends where the next begins", async () => {
  using repo = new Repo({ Makefile: "all: build\nclean:\n\trm dist\nbuild:\n\tcc\ndist:\n" });
  assertMatch(
    await callTool(repo, "trace", { symbol: "all" }),
    /Callees\n +Makefile:4: build:\n\[/,
  );
});

Deno.test("each caller is named once, above its calls", async () => {
  using repo = new Repo({
    "a.py": "def save():\n  pass\ndef tick():\n  save()\n  save()\nsave()\n",
  });
  assertMatch(
    await callTool(repo, "trace", { symbol: "save" }),
    /Callers\n {2}in tick\n.*:4: .*\n.*:5: .*\n {2}outside any definition\n.*:6: /,
  );
});
