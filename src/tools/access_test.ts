import { assert, assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";
import { Access } from "./access.ts";

const FILES = {
  ".gitignore": "local_*\nnode_modules/\nAGENTS.md\n",
  "app/local_settings.py": "ERROR = 'hunter'\n",
  "private/plan.py": "ERROR = 'hunter'\n",
  "AGENTS.md": "hunter\n",
  "node_modules/dep/index.js": "dependency\n",
};
const SETTINGS = { ignore: ["private/"] };
const callsFor = (path) => [
  ["read_file", { path }],
  ["grep", { pattern: "ERROR", glob: path }],
  ["analyze_log", { path }],
  ["repo_map", { path }],
  ["propose_patch", { path, old: "ERROR = x", new: "y" }],
];

async function turnOf(calls, question, options, answer = "Done.") {
  using repo = new Repo(FILES);
  Deno.symlinkSync("app/local_settings.py", repo.at("link.py"));
  await using server = new ModelServer([call(...calls), answer]);
  const turn = await talk(repo, server, SETTINGS)(question, options);
  return { ...turn, hasLeaked: JSON.stringify(server.requests).includes("hunter") };
}

Deno.test("an ignored file is hidden from every tool, under any name, with the reason", async () => {
  const reasons = {
    "app/local_settings.py": /ignored by git/,
    "link.py": /ignored by git/,
    "./private/plan.py": /ignore setting/,
  };
  for (const [path, reason] of Object.entries(reasons)) {
    const { tool_calls, hasLeaked } = await turnOf(
      callsFor(path),
      "Look.",
      {},
      `It is 5 (${path}:1).`,
    );
    for (const { error } of tool_calls) assertMatch(error, reason);
    assert(!hasLeaked);
  }
});

Deno.test("the user can name or approve what git ignores, but not what the ignore setting hides", async () => {
  const asked = [];
  const approve = ({ kind }) => Promise.resolve({ approved: asked.push(kind) > 0 });
  const leaks = async (path, question, options) =>
    (await turnOf(callsFor(path), question, options)).hasLeaked;
  assert(await leaks("app/local_settings.py", "What does local_settings.py set?"));
  assert(
    !await leaks("app/local_settings.py", "What does my_local_settings.py or settings.py set?"),
  );
  assert(await leaks("app/local_settings.py", "Look.", { approve }));
  assert(!await leaks("private/plan.py", "Read @private/plan.py now.", { approve }));
  assertEquals(asked, ["file"]);
});

Deno.test("a dependency can be opened, and so can an ignored file that the model made", async () => {
  const approve = ({ kind }) => Promise.resolve({ approved: kind === "edit" });
  const { tool_calls } = await turnOf(
    [
      ["read_file", { path: "node_modules/dep/index.js" }],
      ["write_file", { path: "local_new.py", content: "x\n" }],
      ["read_file", { path: "local_new.py" }],
    ],
    "Look.",
    { approve },
  );
  assertEquals(tool_calls.map(({ error }) => error), [null, null, null]);
});

Deno.test("neither --yes nor a plan's own step opens an ignored file", async () => {
  using repo = new Repo(FILES);
  const read = call(["read_file", { path: "app/local_settings.py" }]);
  await using server = new ModelServer(["1. Read app/local_settings.py", read, "PASS"]);
  await ibid(repo, ["edit", "look", "--plan", "--yes", "--base-url", server.url], { allow: ALL });
  assertMatch(server.text(2), /no terminal to ask in/);
  assert(!JSON.stringify(server.requests).includes("hunter"));
});

Deno.test("the settings at a repository's top hold in its sub-folders", async () => {
  using repo = new Repo({
    ".git/HEAD": "",
    ".ibid/config.yaml": "ignore: [private/, packages/*/own.txt]\nmax_steps: 3\n",
    "packages/api/private/a.txt": "a",
    "packages/api/own.txt": "b",
    "packages/api/open.txt": "c",
  });
  const inApi = (...args) => ibid(repo, [...args, "--json", "-C", "packages/api"]);
  assertEquals((await inApi("tree")).json.files, ["open.txt"]);
  assertEquals((await inApi("status")).json.settings.max_steps, 3);
  assertMatch(
    (await ibid(repo, ["tree", "-C", "packages/api/private"])).err,
    /hidden by the ignore setting/,
  );
});

Deno.test("git's rules hold in a skip folder, but an ignored folder of dependencies stays open", () => {
  const cases = [
    [{ ".gitignore": "local.py" }, "vendor/shop/local.py", "git"],
    [{ ".gitignore": "local.py" }, "vendor/shop/main.py", undefined],
    [{ ".gitignore": "vendor/\r\nlocal.py\r\n" }, "vendor/shop/local.py", "git"],
    [{ ".gitignore": "local.py\nvendor/**" }, "vendor/shop/local.py", "git"],
    [{ ".gitignore": "private/" }, "vendor/private/a.py", "git"],
    [{ ".gitignore": "*.py\n!a.py" }, "vendor/shop/a.py", undefined],
    [{ "vendor/shop/.gitignore": "a.py" }, "vendor/shop/a.py", "git"],
    [{ ".git/info/exclude": "*.log" }, "app/build/run.log", "git"],
    [{ ".gitignore": "node_modules/\nlib/" }, "node_modules/pad/lib/a.js", undefined],
    [{ ".gitignore": "**/node_modules/**" }, "node_modules/pad/a.js", undefined],
    [{ ".venv/.gitignore": "*" }, ".venv/lib/a.py", undefined],
  ];
  for (const [rules, path, hider] of cases) {
    using repo = new Repo({ ...rules, [path]: "x" });
    assertEquals(repo.workspace().hiddenBy(path), hider, `${path} ${JSON.stringify(rules)}`);
  }
  using repo = new Repo({ ".gitignore": "*.py", "vendor/a.py": "x" });
  repo.git("init");
  repo.git("add", "-f", "vendor/a.py");
  assertEquals(repo.workspace().hiddenBy("vendor/a.py"), undefined);
});

Deno.test("a name opens an ignored file only if it can mean no other", () => {
  const cases = [
    ["config.yml", "app.py", true],
    ["config.yml", "config.yml", false],
    ["config.yml", "app/config.yml", false],
    ["config.yml", "backup/config.yml", false],
    ["./config.yml", "app.py", false],
    ["private/config.yml", "config.yml", true],
    ["ROOT/private/config.yml", "config.yml", true],
    ["ROOT/private/config.yml.example", "app.py", false],
  ];
  for (const [name, other, isOpen] of cases) {
    using repo = new Repo({
      ".gitignore": "private/\nbackup/",
      "private/config.yml": "",
      [other]: "",
    });
    const access = new Access(repo.workspace(), [
      `What does ${name.replace("ROOT", repo.root)} set?`,
    ]);
    assertEquals(access.allows("private/config.yml"), isOpen, `${name} beside ${other}`);
  }
});
