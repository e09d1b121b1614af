/** The read-only tools over the Model Context Protocol: one JSON-RPC message a line. */
import { delay } from "@std/async/delay";
import type { CodeIndex } from "../../rag.ts";
import { runTool } from "../../tools.ts";
import { describeTool } from "../model/tool_description.ts";
import { attempt, messageOf } from "../system/errors.ts";
import { hasMask, Masking } from "../system/masking.ts";
import { VERSION } from "../system/version.ts";
import { proposePatch } from "../tools/propose.ts";
import { toolsFor } from "../tools/table.ts";
import type { Tool } from "../tools/tool.ts";
import { verifyCitations } from "./verify_tool.ts";

/** The protocol revisions in which a client first sends `initialize`, newest first. */
const HANDSHAKE_REVISIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/** This revision has no handshake. Each request names the revision instead. */
const STATELESS_REVISION = "2026-07-28";
const REVISIONS = [STATELESS_REVISION, ...HANDSHAKE_REVISIONS];

const META = "io.modelcontextprotocol/";
const SERVER_INFO = { name: "ibid", version: VERSION };
const CAPABILITIES = { tools: {} };
const CACHEABLE = { ttlMs: 3_600_000, cacheScope: "public" };
const CODES = {
  parse: -32700,
  request: -32600,
  method: -32601,
  params: -32602,
  internal: -32603,
  revision: -32022,
};

type Params = Record<string, unknown>;

class RpcError extends Error {
  constructor(readonly code: number, message: string, readonly data?: object) {
    super(message);
  }
}

export class McpServer {
  readonly #running = new Map<unknown, AbortController>();
  #isInitialized = false;
  #tools?: Promise<Tool[]>;
  readonly #masking: Masking;
  readonly index: CodeIndex;

  constructor(index: CodeIndex) {
    this.index = index.masked;
    this.#masking = new Masking(index.workspace.settings.mask_secrets);
  }

  /** Returns the reply to one line, or undefined if the line needs none. */
  async receive(line: string): Promise<object | undefined> {
    const parsed = attempt(() => JSON.parse(line));
    if (parsed === undefined) {
      return refusal(undefined, new RpcError(CODES.parse, "The line is not JSON."));
    }
    if (!Array.isArray(parsed) || parsed.length === 0) return await this.#handle(parsed);
    const replies = (await Promise.all(parsed.map((one) => this.#handle(one)))).filter(Boolean);
    return replies.length > 0 ? replies : undefined;
  }

  async #handle(message: unknown): Promise<object | undefined> {
    const { jsonrpc, id, method, params, result, error } = Object(message);
    const hasId = typeof id === "string" || Number.isFinite(id);
    if (method === undefined && (result || error)) return; // a reply, though we ask nothing
    if (jsonrpc !== "2.0" || typeof method !== "string" || (id !== undefined && !hasId)) {
      const invalid = new RpcError(CODES.request, "This is not a JSON-RPC request.");
      return refusal(hasId ? id : undefined, invalid);
    }
    if (method === "notifications/cancelled") this.#running.get(params?.requestId)?.abort();
    if (!hasId) return;
    const call = new AbortController();
    this.#running.set(id, call);
    const reply = await this.#answer(method, Object(params), call.signal)
      .then((result) => ({ jsonrpc, id, result }), (error) => refusal(id, error));
    await delay(0); // a cancellation may have come while a tool held the thread
    this.#running.delete(id);
    return call.signal.aborted ? undefined : reply;
  }

  async #answer(method: string, params: Params, signal: AbortSignal): Promise<object> {
    const meta: Params = Object(params._meta);
    const requested = meta[`${META}protocolVersion`];
    if (method === "initialize") {
      this.#isInitialized = true;
      const known = HANDSHAKE_REVISIONS.find((revision) => revision === params.protocolVersion);
      const protocolVersion = known ?? HANDSHAKE_REVISIONS[0];
      return { protocolVersion, capabilities: CAPABILITIES, serverInfo: SERVER_INFO };
    }
    if (!requested && method === "ping") return {};
    if (!requested && (this.#isInitialized || !/^(tools|server)\//.test(method))) {
      return await this.#serveTools(method, params, signal);
    }
    if (typeof requested === "string" && requested !== STATELESS_REVISION) {
      const rule = `Without initialize, the version must be ${STATELESS_REVISION}.`;
      throw new RpcError(CODES.revision, rule, { supported: REVISIONS, requested });
    }
    if (requested !== STATELESS_REVISION || !meta[`${META}clientCapabilities`]) {
      const advice = "Send initialize first, or the protocol version and capabilities in _meta.";
      throw new RpcError(CODES.params, advice);
    }
    const result = method === "server/discover"
      ? { supportedVersions: REVISIONS, capabilities: CAPABILITIES }
      : await this.#serveTools(method, params, signal);
    const _meta = { [`${META}serverInfo`]: SERVER_INFO };
    return { resultType: "complete", ...result, ...method !== "tools/call" && CACHEABLE, _meta };
  }

  async #serveTools(method: string, params: Params, signal: AbortSignal): Promise<object> {
    this.#tools ??= toolsFor(this.index.workspace, {});
    // A client applies each patch itself, so no proposal builds on an earlier one.
    const tools: Tool[] = [...await this.#tools, verifyCitations, proposePatch()];
    if (method === "tools/list") return { tools: tools.map(describe) };
    if (method !== "tools/call") throw new RpcError(CODES.method, `There is no method ${method}.`);
    if (typeof params.name !== "string") throw new RpcError(CODES.params, "Name a tool.");
    const name = tools.find(({ name }) => name === params.name)?.name;
    if (!name) throw new RpcError(CODES.params, `There is no tool named ${params.name}.`);
    const call = { name, arguments: JSON.stringify(params.arguments ?? {}) };
    const { text: whole, image, error } = await runTool(tools, call, { index: this.index, signal });
    const [text] = this.#masking.apply([{ text: whole, source: `the output of ${name}` }]);
    const images = image && !hasMask(text)
      ? [{ type: "image", data: image.base64, mimeType: image.type }]
      : [];
    return { content: [{ type: "text", text }, ...images], isError: error !== null };
  }
}

function describe(tool: Tool): object {
  return { ...describeTool(tool, "inputSchema"), annotations: { readOnlyHint: true } };
}

/** Where the request has no usable id, the reply has none: MCP's schemas reject null. */
function refusal(id: unknown, error: unknown): object {
  const { code, data } = error instanceof RpcError ? error : new RpcError(CODES.internal, "");
  return { jsonrpc: "2.0", id, error: { code, message: messageOf(error), data } };
}
