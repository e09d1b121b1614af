import { assertEquals, assertThrows } from "@std/assert";
import { DEFAULTS } from "../settings/shape.ts";
import { endpointOf } from "./endpoint.ts";

const resolved = (provider, base_url) => endpointOf({ ...DEFAULTS, provider, base_url });

Deno.test("a URL works as people paste it", () => {
  const cases = [
    [null, "http://h:1/v1/", "http://h:1/v1"],
    [null, "h:1/v1/chat/completions", "http://h:1/v1"],
    ["LM Studio", "https://h/x", "https://h/x"],
    ["ollama", "http://h:1/v1/chat/completions", "http://h:1"],
    ["ollama", "https://h/proxy/api/", "https://h/proxy"],
    ["ollama", "0.0.0.0", "http://127.0.0.1:11434"],
    ["ollama", ":9", "http://localhost:9"],
  ];
  for (const [provider, pasted, base] of cases) {
    assertEquals(resolved(provider, pasted).base_url, base);
  }
  const { api, base_url } = resolved(null, "http://h:1/api/generate");
  assertEquals([api, base_url], ["ollama", "http://h:1"]);
  assertThrows(() => resolved(null, "ftp://h"), Error, "must look like");
});
