/** Serves the page and the API on loopback. */
import { ServerError } from "../model/server_error.ts";
import { attempt, Failure, messageOf } from "../system/errors.ts";
import markdown from "../system/markdown.js" with { type: "text" };
import { withWarnings } from "../system/warnings.ts";
import { checkSource, checkToken, Fields, HttpError } from "./guard.ts";
import answer from "./page/answer.js" with { type: "text" };
import api from "./page/api.js" with { type: "text" };
import app from "./page/app.js" with { type: "text" };
import excerpts from "./page/excerpts.js" with { type: "text" };
import html from "./page/index.html" with { type: "text" };
import settings from "./page/settings.js" with { type: "text" };
import source from "./page/source.js" with { type: "text" };
import css from "./page/style.css" with { type: "text" };
import turn from "./page/turn.js" with { type: "text" };
import views from "./page/views.js" with { type: "text" };
import type { Project } from "./project.ts";
import { ROUTES } from "./routes.ts";

const SCRIPTS = { answer, api, app, excerpts, markdown, settings, source, turn, views };
const PAGE = new Map([["/", [html, "text/html"]], ["/style.css", [css, "text/css"]]]);
for (const [name, code] of Object.entries(SCRIPTS)) {
  PAGE.set(`/${name}.js`, [code, "text/javascript"]);
}

const HEADERS = {
  "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
    "require-trusted-types-for 'script'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

export function startServer(
  whole: Project,
  port: number,
): { url: string; finished: Promise<void> } {
  const token = crypto.getRandomValues(new Uint8Array(24)).toHex();
  const { workspace } = whole.index;
  const projects = new Map([["", whole]]);

  function projectAt(path = "."): Project {
    const folder = attempt(() => workspace.locate(workspace.has(path) ? path : path.trim()));
    if (folder === undefined) {
      throw new HttpError(
        403,
        "The project's folder must lie in the one that ibid was started in, and be no secret.",
      );
    }
    if (!workspace.isFolder(folder)) throw new HttpError(400, `${path} is not a folder.`);
    return projects.getOrInsertComputed(folder, () => whole.inner(folder));
  }

  async function respond(request: Request): Promise<Response> {
    checkSource(request, server.addr.port);
    const { pathname } = new URL(request.url);
    const [file, type] = request.method === "GET" && PAGE.get(pathname) || [];
    if (file) return new Response(file, { headers: { "content-type": `${type}; charset=utf-8` } });
    if (pathname === "/favicon.ico") return new Response(null, { status: 204 });

    checkToken(request, token);
    const [, id = ""] = pathname.match(/^\/api\/sessions\/([^/]+)$/) ?? [];
    const path = id ? "/api/sessions/ID" : pathname;
    const route = ROUTES[`${request.method} ${path}`];
    if (!route) {
      const known = Object.keys(ROUTES).find((name) => name.endsWith(` ${path}`));
      throw known
        ? new HttpError(405, `Use ${known}.`)
        : new HttpError(404, "There is no such route.");
    }
    const fields = await Fields.of(request);
    const { result, warnings } = await withWarnings(async () => {
      const project = projectAt(fields.text("project_path"));
      return await route({ project, fields, id, signal: request.signal });
    });
    return result instanceof Response ? result : Response.json({ warnings, ...result });
  }

  const options = { hostname: "127.0.0.1", port, onListen(): void {} };
  const server = Deno.serve(options, async (request) => {
    const response = await respond(request)
      .catch((error) => Response.json({ error: messageOf(error) }, { status: statusOf(error) }));
    for (const [name, value] of Object.entries(HEADERS)) response.headers.set(name, value);
    return response;
  });
  return { url: `http://127.0.0.1:${server.addr.port}/#token=${token}`, finished: server.finished };
}

function statusOf(error: unknown): number {
  if (error instanceof HttpError) return error.status;
  return error instanceof ServerError ? 502 : error instanceof Failure ? 400 : 500;
}
