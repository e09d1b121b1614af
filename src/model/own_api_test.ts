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

Deno.test("a body that was written for chat completions keeps that API", () => {
  const apiOf = (provider, body) =>
    connect({ provider, api_key: TOKEN, providers: { [provider]: { body } } }).endpoint.api;
  assertEquals(apiOf("openai", { reasoning_effort: "low" }), undefined);
  assertEquals(apiOf("openai", { max_tokens: 99 }), undefined);
  assertEquals(apiOf("anthropic", { stop: ["x"] }), undefined);
  assertEquals(apiOf("openai", { reasoning_effort: null, service_tier: "flex" }), "responses");
  assertEquals(apiOf("anthropic", { max_tokens: 99, thinking: null }), "anthropic");
});
