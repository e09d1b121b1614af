/**
 * The installed command's `ask` in a small repository with an instant server, against an empty
 * script, the command of another checkout, and another agent.
 *
 *     deno run -A bench/startup.ts [--against CHECKOUT] [PATH OF pi]
 */
import { parseArgs } from "@std/cli/parse-args";
import { Repo } from "../testing/fixtures.ts";
import { ModelServer } from "../testing/model_server.ts";
import { CHECKOUT, install, once, race, report, runIn, type Subject } from "./measure.ts";

const { against, _: [pi] } = parseArgs(Deno.args, { string: ["against", "_"] });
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
const ibid = install(CHECKOUT, `${repo.base}/this`);
const ask = (question: string): Subject =>
  runIn(repo, ibid, ["ask", question, "--model", "m", "--base-url", server.url]);
const subject = ask("where is retry?");

const empty = runIn(repo, Deno.execPath(), ["run", "../empty.ts"]);
const costs = await race({ ask: subject, empty }, 21);
report("ask, against an empty script", costs.ask, costs.empty);
if (against) {
  const program = install(against, `${repo.base}/other`);
  const both = await race({ ask: subject, other: { ...subject, program } }, 41);
  report("ask, against the other checkout", both.ask, both.other);
}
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
  const both = await race({ ask: subject, pi: { ...subject, program: `${pi}`, args, env } }, 9);
  report("ask, against pi", both.ask, both.pi);
}
server.script[0] = "Nothing.";
await once(ask("?"));
console.log(`first request with no hits: ${JSON.stringify(server.requests.at(-1)).length} bytes`);
