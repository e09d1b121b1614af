import { assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";

const rpc = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
const meta = (version = "2026-07-28") => ({
  "io.modelcontextprotocol/protocolVersion": version,
  "io.modelcontextprotocol/clientCapabilities": {},
});
const SEARCH = { name: "search_code", arguments: { query: "retry" } };

async function exchange(...messages) {
  using repo = new Repo({ "a.ts": "retry\x1b\u2028" });
  const input = messages.map((one) => `${typeof one === "string" ? one : JSON.stringify(one)}\r\n`)
    .join("");
  const { code, out } = await ibid(repo, ["mcp"], { input });
  assertEquals(code, 0);
  return Object.fromEntries(
    out.trim().split("\n").flatMap((line) => JSON.parse(line)).map((reply) => [reply.id, reply]),
  );
}

Deno.test("after a handshake it serves the read-only tools, and goes on past bad lines", async () => {
  const replies = await exchange(
    rpc(1, "initialize", { protocolVersion: "2025-03-26" }),
    rpc(undefined, "notifications/initialized"),
    "{broken",
    "",
    [rpc(2, "tools/list"), rpc(3, "ping")],
    rpc(4, "tools/call", SEARCH),
    rpc(5, "tools/call", { name: "read_file", arguments: { path: "../x" } }),
    rpc(6, "tools/call", { name: "edit_file" }),
    rpc(7, "resources/list"),
    { id: 8 },
  );
  assertEquals([replies[1].result.protocolVersion, replies[3].result], ["2025-03-26", {}]);
  assertEquals(replies[2].result.tools[0].inputSchema.required, ["query"]);
  assertEquals(replies[4].result.content, [{ type: "text", text: "a.ts:1\n1| retry\x1b\u2028" }]);
  assertEquals(replies[5].result.isError, true);
  assertEquals([undefined, 6, 7, 8].map((id) => replies[id].error.code), [
    -32700,
    -32602,
    -32601,
    -32600,
  ]);
  assertEquals(Object.keys(replies).length, 9);
});

Deno.test("the 2026-07-28 revision needs no handshake, and a cancelled call gets no reply", async () => {
  const replies = await exchange(
    rpc(1, "server/discover", { _meta: meta() }),
    rpc(2, "tools/list", { _meta: meta() }),
    rpc(3, "tools/call", { ...SEARCH, _meta: meta() }),
    rpc(4, "tools/list", { _meta: meta("2030-01-01") }),
    rpc(5, "tools/list"),
    [
      rpc(6, "tools/call", { ...SEARCH, _meta: meta() }),
      rpc(undefined, "notifications/cancelled", { requestId: 6 }),
    ],
  );
  assertEquals([replies[1].result.supportedVersions[0], replies[2].result.cacheScope], [
    "2026-07-28",
    "public",
  ]);
  assertEquals(replies[3].result.resultType, "complete");
  assertMatch(replies[3].result.content[0].text, /^a.ts:1/);
  assertEquals([replies[4].error.code, replies[4].error.data.requested], [-32022, "2030-01-01"]);
  assertEquals([replies[5].error.code, replies[6]], [-32602, undefined]);
});

Deno.test("a deeply nested version, id, name or argument is refused, and it goes on", async () => {
  const deep = "[".repeat(50_000) + "]".repeat(50_000);
  const nested = [
    rpc(1, "tools/list", { _meta: meta("DEEP") }),
    rpc("DEEP", "ping"),
    rpc(2, "tools/call", { name: "DEEP", _meta: meta() }),
    rpc(3, "tools/call", { ...SEARCH, arguments: { query: "DEEP" }, _meta: meta() }),
  ].map((message) => JSON.stringify(message).replace('"DEEP"', deep));
  const replies = await exchange(...nested, rpc(4, "ping"));
  assertEquals([1, undefined, 2].map((id) => replies[id].error.code), [-32602, -32600, -32602]);
  assertEquals(Boolean(replies[3].error ?? replies[3].result.isError), true);
  assertEquals(replies[4].result, {});
});

Deno.test("no reply has a null id", async () => {
  const endless = '{"jsonrpc":"2.0","id":1e999,"method":"ping"}';
  assertEquals(Object.keys(await exchange("{broken", rpc(null, "ping"), endless)), ["undefined"]);
});
