import { assertEquals } from "@std/assert";
import { connect } from "../../agent.ts";

const TOKEN = "dummy-token-123";

Deno.test("a maker's own API is used at its own address alone, unless the user names one", () => {
  const apiOf = (settings) =>
    connect({ provider: "openai", api_key: TOKEN, ...settings }).endpoint.api;
  const base_url = "http://h/v1";
  assertEquals(apiOf({}), "responses");
  assertEquals(apiOf({ provider: "anthropic" }), "anthropic");
  assertEquals(apiOf({ base_url: "https://api.openai.com/v1/" }), "responses");
  assertEquals(apiOf({ base_url }), undefined);
  assertEquals(apiOf({ providers: { openai: { base_url } } }), undefined);
  assertEquals(apiOf({ providers: { openai: { api: "openai" } } }), "openai");
  assertEquals(apiOf({ base_url, providers: { openai: { api: "responses" } } }), "responses");
});

Deno.test("only a row's api chooses another API, and its body does not", () => {
  const providers = { openai: { body: { reasoning_effort: "low" } } };
  assertEquals(
    connect({ provider: "openai", api_key: TOKEN, providers }).endpoint.api,
    "responses",
  );
});
