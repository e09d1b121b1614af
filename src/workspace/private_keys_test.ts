import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { convert } from "./documents/convert.ts";

const MATERIAL = "QUJD".repeat(16);
const PRIVATE_KEY = ["-----BEGIN PRIVATE", `KEY----- ${MATERIAL}`].join(" ");

Deno.test("a command gets no variable whose value is a key, whatever its name", async () => {
  using repo = new Repo({ "../home/.config/ibid/config.yaml": "commands: [env]" });
  await using server = new ModelServer([call(["run_command", { command: "env" }]), "ok"]);
  const key = "sk-dummy-123";
  const env = { PATH: Deno.env.get("PATH"), IBID_API_KEY: key, COPY: key, PLAIN: "kept" };
  await ibid(repo, ["edit", "run it", "--yes", "--base-url", server.url], { allow: ALL, env });
  assertStringIncludes(server.text(1), "PLAIN=kept");
  assert(!server.text(1).includes("COPY="), server.text(1));
});

Deno.test("converted text that holds a private key is refused", async () => {
  using repo = new Repo({ "a.pdf": "%PDF" });
  const converted = () => convert(repo.workspace(), "a.pdf", ["echo", PRIVATE_KEY]);
  await assertRejects(converted, Error, "holds a private key");
});

Deno.test("a log's error that holds a private key is not shown", async () => {
  using repo = new Repo();
  const input = `ERROR disk is full\nERROR cannot load ${PRIVATE_KEY}\n`;
  const { out } = await ibid(repo, ["logs", "-"], { input });
  assertStringIncludes(out, "disk is full");
  assertEquals(out.includes(MATERIAL), false);
});

Deno.test("a command gets no variable whose value is a header's", async () => {
  const settings = {
    commands: ["env"],
    headers: { authorization: "Bearer dummy-top-1" },
    providers: { vllm: { headers: { "x-token": "dummy-row-2" } } },
  };
  await using server = new ModelServer([call(["run_command", { command: "env" }]), "ok"]);
  using repo = new Repo({ "../s.yaml": JSON.stringify({ ...settings, base_url: server.url }) });
  const env = { PATH: Deno.env.get("PATH"), TOP: "dummy-top-1", ROW: "dummy-row-2", PLAIN: "kept" };
  await ibid(repo, ["edit", "run it", "--yes", "--config", "../s.yaml"], { allow: ALL, env });
  assertEquals(server.text(1).match(/\b(TOP|ROW|PLAIN)=/g), ["PLAIN="]);
});
