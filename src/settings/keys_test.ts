import { assertEquals, assertMatch, assertNotMatch } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { isSameServer } from "./keys.ts";

const FILE = "../home/.config/ibid/config.yaml";

Deno.test("a key from the environment goes only to its own server", async () => {
  await using server = new ModelServer(["ok"]);
  const { url } = server;
  const [toServer, openai] = [["--base-url", url], { OPENAI_API_KEY: "sk-dummy-123" }];
  const cases = [
    [false, "provider: openai", openai, toServer],
    [false, "provider: openai", { ...openai, IBID_BASE_URL: url }, []],
    [false, "", { ...openai, IBID_BASE_URL: url }, ["--provider", "openai"]],
    [false, "", { IBID_BASE_URL: "http://127.0.0.1:9/v1", IBID_API_KEY: "sk-dummy-123" }, toServer],
    [true, "", openai, ["--provider", "openai", ...toServer]],
    [true, `provider: openai\nbase_url: ${url}`, openai, toServer],
    [true, "provider: openai", { ...openai, OPENAI_BASE_URL: url }, []],
    [true, "provider: openai", { IBID_API_KEY: "sk-dummy-123" }, toServer],
  ];
  for (const [isSent, saved, env, flags] of cases) {
    using repo = new Repo({ [FILE]: saved });
    const { err } = await ibid(repo, ["ask", "x", "--model", "m", ...flags], { allow: ALL, env });
    assertEquals(server.heard.pop().headers.has("authorization"), isSent, JSON.stringify(env));
    assertEquals(err.includes("OPENAI_API_KEY is not sent"), !isSent && "OPENAI_API_KEY" in env);
  }
});

Deno.test("a saved key does not follow a saved URL to another host", async () => {
  for (const server of ["base_url: http://one/v1", "provider: openai"]) {
    using repo = new Repo({ [FILE]: `${server}\napi_key: sk-dummy-123\n` });
    const { err } = await ibid(repo, ["config", "set", "base_url", "http://two/v1"], {
      allow: ALL,
    });
    assertNotMatch(repo.read(FILE), /sk-dummy/);
    assertMatch(err, /saved key.*removed/);
  }
});

Deno.test("two URLs are one server only if their scheme, host and port are the same", () => {
  const cases = [
    [true, "https://one.test/v1", "https://one.test/other/"],
    [true, "https://one.test", "HTTPS://One.test:443/v1"],
    [true, "one.test:8080/v1", "one.test:8080"],
    [true, ":11434", ":11434"],
    [false, "https://one.test", "http://one.test"],
    [false, "https://one.test", "https://one.test:8443"],
    [false, "https://one.test", "https://api.one.test"],
    [false, "https://one.test", "https://one.test.two.test"],
    [false, "https://one.test", "https://one.test@two.test"],
    [false, "https://one.test", "https://two.test/one.test"],
    [false, "http://localhost:1", "http://127.0.0.1:1"],
    [false, "one.test", "http://one.test"], // Ollama's port is 11434 in one, and 80 in the other.
    [false, "localhost:1", "localhost:2"],
    [false, ":1", ":2"],
    [false, "http:///one.test", "http:///two.test"],
    [false, "//one.test", "//two.test"],
    [false, "https://one.test", null],
    [false, undefined, undefined],
  ];
  for (const [isSame, a, b] of cases) {
    assertEquals([isSameServer(a, b), isSameServer(b, a)], [isSame, isSame], `${a} and ${b}`);
  }
});
