import { assertEquals, assertThrows } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { Failure } from "../system/errors.ts";
import { MAX_READ_BYTES } from "./boundary.ts";
import { isSecretPath } from "./secrets.ts";

const paths = (workspace) => workspace.list().map((file) => file.path);
const refuses = (workspace, path, cause) =>
  assertThrows(() => workspace.readText(path), Failure, cause);

Deno.test("nothing outside the root is reached", () => {
  using repo = new Repo({ "a.ts": "in", "../other/a": "out", "../ws-twin/a": "out" });
  Deno.symlinkSync("../other", repo.at("doc"));
  Deno.symlinkSync("../other/a", repo.at("link"));
  Deno.symlinkSync("../other/new", repo.at("dangling"));
  const workspace = repo.workspace();
  for (const path of ["../other/a", `${repo.base}/other/a`, "../ws-twin/a", "doc/a", "link"]) {
    refuses(workspace, path, "outside the repository");
  }
  assertThrows(() => workspace.locate("doc/sub/b"), Failure, "outside the repository");
  assertThrows(() => workspace.locate("dangling"), Failure, "leads nowhere");
  assertEquals(paths(workspace), ["a.ts"]);
});

Deno.test("a link or an absolute path that stays inside leads to the true name", () => {
  using repo = new Repo({ "资料/说明 一.md": "in" });
  Deno.symlinkSync("资料", repo.at("docs"));
  Deno.symlinkSync("ws", `${repo.base}/alias`);
  for (
    const path of [
      "docs/说明 一.md",
      `${repo.base}/alias/资料/说明 一.md`,
      repo.at("资料/说明 一.md"),
      "./x/../资料/说明 一.md",
    ]
  ) {
    assertEquals(repo.workspace().file(path).path, "资料/说明 一.md");
  }
});

Deno.test("secrets are neither listed nor read, in any letter case", () => {
  // deno-fmt-ignore
  const secrets = [
    ".env", "api/.ENV.local", "prod.env", ".envrc", ".env.bak", "id_rsa", "tls/server.key", ".npmrc",
    ".git/config", "lib/.GIT/HEAD", ".aws/credentials", "credentials.json", ".docker/config.json",
    ".ibid/memory.jsonl", ".env copy", "#.env#", ".secrets", "secrets.prod.yaml", "prod.env.local",
    "prod.tfvars.json", "application_default_credentials.json", "credentials.prod.json",
  ];
  const open = [
    ".env.example",
    "credentials.ts",
    "env.ts",
    "id_rsa.pub",
    "id_rsa_parser.go",
    "lib/credentials/a.go",
    "secrets.example.yaml",
  ];
  using repo = new Repo(Object.fromEntries([...secrets, ...open].map((path) => [path, "x"])));
  const workspace = repo.workspace();
  assertEquals(paths(workspace), open);
  for (const path of secrets) refuses(workspace, path, "access refused");
  for (const path of open) assertEquals(workspace.readText(path), "x");
});

Deno.test("a secret stays one under another name", () => {
  const key = `-----BEGIN RSA ${"PRIVATE"} KEY-----\n${"QUJD".repeat(16)}\n`;
  using repo = new Repo({ ".env": "A=1", ".git/config": "x", "real.txt": "B=2", "notes.md": key });
  repo.write({ "account.json": JSON.stringify({ key }), ".gitignore": ".env*" });
  Deno.symlinkSync(".env", repo.at("soft"));
  Deno.linkSync(repo.at(".env"), repo.at("hard"));
  Deno.linkSync(repo.at(".git/config"), repo.at("remote"));
  Deno.symlinkSync("real.txt", repo.at(".env.local"));
  const workspace = repo.workspace();
  refuses(workspace, "soft", "secret");
  for (const path of ["hard", "remote", "real.txt"]) refuses(workspace, path, "another name");
  for (const path of ["notes.md", "account.json"]) refuses(workspace, path, "private key");
  assertEquals(paths(workspace), [".gitignore", "account.json", "notes.md"]);
});

Deno.test("what is not readable text is refused by name and cause", () => {
  const utf16 = new Uint8Array([0xff, 0xfe, 0x6f, 0, 0x6b, 0]);
  using repo = new Repo({ "wide.txt": utf16, "huge.txt": "", "src/app.ts": "" });
  Deno.truncateSync(repo.at("huge.txt"), MAX_READ_BYTES + 1);
  new Deno.Command("mkfifo", { args: [repo.at("pipe")] }).outputSync();
  const workspace = repo.workspace();
  refuses(
    workspace,
    "wide.txt",
    "wide.txt is not UTF-8 text: it is binary, or was saved as UTF-16",
  );
  refuses(workspace, "huge.txt", "huge.txt is too large");
  refuses(workspace, "pipe", "pipe is a special file");
  refuses(workspace, "src", "src is a folder");
  refuses(workspace, "app.ts", "Nearest: src/app.ts");
});

Deno.test("CRLF and a byte-order mark give the same lines", async () => {
  using repo = new Repo({ "a.ts": "\ufeffone\r\n\r\ntwo\r\n" });
  assertEquals(await repo.workspace().readLines("a.ts"), ["one", "", "two"]);
});

Deno.test("a tree past the file limit is refused, with a way to narrow it", () => {
  using repo = new Repo({ a: "", b: "", c: "" });
  assertThrows(() => repo.workspace({ max_files: 2 }).list(), Failure, "-C DIR");
});

Deno.test("a .ibid that links elsewhere is neither read nor written", () => {
  using repo = new Repo({ "../other/index.json": "theirs" });
  Deno.symlinkSync("../other", repo.at(".ibid"));
  const { store } = repo.workspace();
  assertEquals(store.read("index.json"), undefined);
  assertThrows(() => store.write("index.json", "ours"), Failure, "is a link");
  assertEquals(repo.read("../other/index.json"), "theirs");
});

Deno.test("a secret in an ignored or linked folder is known under its other name", () => {
  using repo = new Repo({ "dist/deep/.env": "A=1", "keys/sub/a": "B=2", ".env.example": "A=" });
  Deno.linkSync(repo.at("dist/deep/.env"), repo.at("hard"));
  Deno.symlinkSync("keys", repo.at(".ssh"));
  Deno.symlinkSync(".env.example", repo.at(".env"));
  assertEquals(paths(repo.workspace()), [".env.example"]);
});

Deno.test("a workspace that stays open notices new files, rules and secrets", async () => {
  using repo = new Repo({ "d/a": "", "d/.gitignore": "" });
  const workspace = repo.workspace();
  const changes = [
    [() => repo.write({ "d/b": "" }), "d/.gitignore d/a d/b"],
    [() => repo.write({ "d/.gitignore": "a" }), "d/.gitignore d/b"],
    [() => Deno.linkSync(repo.at("d/b"), repo.at(".env")), "d/.gitignore"],
  ];
  for (const [change, expected] of changes) {
    await new Promise((resolve) => setTimeout(resolve, 30));
    assertEquals(paths(workspace), paths(workspace));
    change();
    assertEquals(paths(workspace).join(" "), expected);
  }
});

Deno.test("a backup of a secret file is secret, however it is numbered or dated", () => {
  const names = [
    "terraform.tfstate.1700000000.backup",
    "server.key.2024-01-31",
    "credentials.json.bak.2",
    "id_rsa (1)",
  ];
  assertEquals(names.filter((name) => !isSecretPath(name)), []);
});

Deno.test("a file whose rounded ID is that of a secret is not taken for it", () => {
  using repo = new Repo({ ".env": "hunter2", "a.ts": "code" });
  Deno.linkSync(repo.at(".env"), repo.at("alias"));
  const { statSync, lstatSync } = Deno;
  const rounded = (stat) => (path) => ({ ...stat(path), ino: 2 ** 60 });
  Object.assign(Deno, { statSync: rounded(statSync), lstatSync: rounded(lstatSync) });
  try {
    assertEquals(repo.workspace().list().map(({ path }) => path), ["a.ts"]);
  } finally {
    Object.assign(Deno, { statSync, lstatSync });
  }
});
