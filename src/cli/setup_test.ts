import { assertEquals, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const FILE = "../home/.config/ibid/config.yaml";

Deno.test("config asks for a provider, a key and a model, and saves them for the owner alone", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["hello"]);
  const input = `1\n${server.url}\nsk-dummy-123\n2\n`;
  const { out, err } = await ibid(repo, ["config"], { allow: ALL, input });
  assertEquals([(out + err).includes("sk-dummy"), Deno.statSync(repo.at(FILE)).mode & 0o777], [
    false,
    0o600,
  ]);
  await ibid(repo, ["ask", "x"], { allow: ALL });
  assertEquals(server.requests[0].model, "second");
  assertEquals(server.heard.at(-1).headers.get("authorization"), "Bearer sk-dummy-123");
  assertEquals((await ibid(repo, ["models"], { allow: ALL })).out, "first\nsecond\n");
});

Deno.test("config set changes one entry, and a new provider does not inherit the key", async () => {
  using repo = new Repo({
    [FILE]: "# mine\nprovider: openai\napi_key: k\nignore:\n  - a\n# end\n",
  });
  const set = (...args) => ibid(repo, ["config", "set", ...args], { allow: ALL });
  await set("provider", "llama.cpp");
  await set("ignore", "[b]");
  await set("model", "1.5");
  await set("temperature", "0");
  await set("embedding.model", "e");
  await set("embedding", "null");
  await set("providers.custom.body.topK", "5");
  const saved =
    "# mine\nprovider: llamacpp\nignore:\n  - b\n# end\nmodel: '1.5'\ntemperature: 0\n" +
    "providers:\n  custom:\n    body:\n      topK: 5\n";
  assertEquals(repo.read(FILE), saved);
  assertStringIncludes((await set("max_steps", "many")).err, "max_steps must be a whole number");
  assertStringIncludes((await set("modle", "x")).err, "Did you mean model?");
  assertEquals(repo.read(FILE), saved);
});

Deno.test("config set fixes a wrong value, and keeps the rest", async () => {
  using repo = new Repo({ [FILE]: "# mine\nmodel: m\nmax_steps: many\n" });
  await ibid(repo, ["config", "set", "max_steps", "5"], { allow: ALL });
  assertEquals(repo.read(FILE), "# mine\nmodel: m\nmax_steps: 5\n");
});

Deno.test("config set names the line of a wrong value that it does not fix", async () => {
  using repo = new Repo({ [FILE]: "model: m\nembedding:\n  model: [1]\n" });
  const { err } = await ibid(repo, ["config", "set", "max_steps", "5"], { allow: ALL });
  assertStringIncludes(err, "embedding.model must be text. Correct line 3.");
});

Deno.test("a repository hides more and lowers limits, but undoes nothing of the user's", async () => {
  using repo = new Repo({
    [FILE]: "ignore: [private/]\nmax_steps: 2\ninput_limit: 500",
    ".ibid/config.yaml": 'ignore: ["!*", "more/\\n!private/"]\nmax_steps: 200\ninput_limit: 50',
  });
  const { json: { settings }, err } = await ibid(repo, ["status", "--json"], { allow: ALL });
  assertEquals(settings.ignore, ["private/", "more/"]);
  assertEquals(settings.max_steps, 2);
  assertEquals(settings.input_limit, 50);
  assertStringIncludes(err, "Ignoring the ! patterns");
  assertStringIncludes(err, "Ignoring max_steps");
});

Deno.test("a new server does not inherit the saved headers", async () => {
  using repo = new Repo({ [FILE]: "provider: vllm\nheaders:\n  x-token: dummy-token\n" });
  await using server = new ModelServer(["hello"]);
  const input = `vllm\n${server.url}\n\n1\n`;
  const { err } = await ibid(repo, ["config"], { allow: ALL, input });
  assertStringIncludes(err, "headers were for another server");
  assertEquals(server.heard[0].headers.get("x-token"), null);
  assertEquals(Deno.readTextFileSync(repo.at(FILE)).includes("dummy-token"), false);
});
