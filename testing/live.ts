/** Tests against real servers on loopback. docs/providers.md says how to start them. */
import { assert, assertEquals, assertMatch } from "@std/assert";
import { numberedLines, Repo } from "./fixtures.ts";
import { ALL, ibid } from "./run.ts";

const SERVERS = {
  llamacpp: Deno.env.get("LIVE_LLAMACPP_URL") ?? "http://127.0.0.1:8080/v1",
  ollama: Deno.env.get("LIVE_OLLAMA_URL") ?? "http://127.0.0.1:11434",
};
const FILES = {
  "retry.ts": "// How often a request is retried.\nexport const MAX_RETRIES = 17;\n",
  "../settings.yaml": "context_tokens: 4096\ntemperature: 0\nmax_steps: 3\n",
};
const QUESTION = "What is the value of MAX_RETRIES?";

for (const [provider, url] of Object.entries(SERVERS)) {
  const flags = ["--provider", provider, "--base-url", url, "--config", "../settings.yaml"];
  const model = provider === "ollama" && Deno.env.get("LIVE_OLLAMA_MODEL");
  if (model) flags.push("--model", model);

  Deno.test(`${provider} lists its models`, async () => {
    using repo = new Repo(FILES);
    const { code, out, err } = await ibid(repo, ["models", "--json", ...flags], { allow: ALL });
    assertEquals(code, 0, err);
    assert(JSON.parse(out).models.length > 0);
  });

  // `auto` sends native tools, and falls back only for a model that has no template for them.
  for (const protocol of ["auto", "text"]) {
    Deno.test(`${provider} answers from the code, with protocol ${protocol}`, async () => {
      using repo = new Repo(FILES);
      const args = ["ask", QUESTION, "--json", "--protocol", protocol, ...flags];
      const { code, out, err } = await ibid(repo, args, { allow: ALL });
      assertEquals(code, 0, err);
      assertMatch(JSON.parse(out).answer, /17/);
      assert(JSON.parse(out).usage.prompt_tokens > 100);
    });
  }

  Deno.test(`${provider} refuses a question past its window, and does not trim it`, async () => {
    using repo = new Repo({ "../settings.yaml": "context_tokens: 4096\n" });
    // Digits take a token each, so this passes ibid's estimate and overflows the server.
    const input = numberedLines(900, "").replaceAll(" ", "7193");
    const { code, err } = await ibid(repo, ["ask", "-", ...flags], { allow: ALL, input });
    assertEquals(code, 1, err);
    assertMatch(err, /Raise the server's context size/);
  });
}

// llama-server speaks these two APIs as well.
for (const api of ["anthropic", "responses"]) {
  const settings = JSON.stringify({
    provider: "llamacpp",
    base_url: SERVERS.llamacpp,
    providers: { llamacpp: { api } },
    small_model: false,
    temperature: 0,
    max_steps: 3,
  });
  const run = async (...args) => {
    using repo = new Repo({ ...FILES, "../settings.yaml": settings });
    const flags = ["--json", "--config", "../settings.yaml"];
    const { code, out, err } = await ibid(repo, [...args, ...flags], { allow: ALL });
    assertEquals(code, 0, err);
    return JSON.parse(out);
  };

  Deno.test(`the ${api} api lists its models`, async () => {
    assert((await run("models")).models.length > 0);
  });

  Deno.test(`the ${api} api makes a call, and answers from its cache`, async () => {
    const { answer, tool_calls, usage } = await run("ask", `Read the file retry.ts. ${QUESTION}`);
    assertEquals([tool_calls[0].name, tool_calls[0].error], ["read_file", null]);
    assertMatch(answer, /17/);
    assert(usage.cached_tokens > 100 && usage.cached_tokens < usage.prompt_tokens);
  });

  Deno.test(`the ${api} api answers with the text protocol`, async () => {
    assertMatch((await run("ask", QUESTION, "--protocol", "text")).answer, /17/);
  });
}
