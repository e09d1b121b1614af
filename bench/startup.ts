/**
 * `ask` in a small repository with an instant server, against an empty script and another agent.
 *
 *     deno run -A bench/startup.ts [PATH OF pi]
 */
import { Repo } from "../testing/fixtures.ts";
import { ModelServer } from "../testing/model_server.ts";
import { ibidIn, once, race, report } from "./measure.ts";

const [pi] = Deno.args;
await using server = new ModelServer(["It is retry.ts:1."]);
const local = {
  baseUrl: server.url,
  api: "openai-completions",
  apiKey: "none",
  models: [{ id: "m" }],
};
using repo = new Repo({
  "retry.ts": "export const retry = 3;\n",
  "../empty.ts": "",
  "../pi/models.json": JSON.stringify({ providers: { local } }),
});
const ask = (question: string): ReturnType<typeof ibidIn> =>
  ibidIn(repo, ["ask", question, "--model", "m", "--base-url", server.url], [
    "--allow-read",
    "--allow-env",
    "--allow-net",
  ]);
const subject = ask("where is retry?");

const costs = await race({ ask: subject, empty: { ...subject, args: ["run", "../empty.ts"] } }, 21);
report("ask, against an empty script", costs.ask, costs.empty);
if (pi) {
  const args = [
    "--offline",
    "--no-session",
    "--provider",
    "local",
    "--model",
    "m",
    "-p",
    "where is retry?",
  ];
  const env = { ...subject.env, PI_CODING_AGENT_DIR: `${repo.base}/pi` };
  const rivals = await race({ ask: subject, pi: { ...subject, program: pi, args, env } }, 9);
  report("ask, against pi", rivals.ask, rivals.pi);
}
server.script[0] = "Nothing.";
await once(ask("?"));
console.log(`first request with no hits: ${JSON.stringify(server.requests.at(-1)).length} bytes`);
