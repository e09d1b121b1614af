/**
 * How much of what ibid sends again is taken from llama-server's cache.
 *
 *     deno run -A bench/cache.ts [URL OF llama-server]
 *
 * The model's moves are scripted. A relay passes each real request on with an output limit of one
 * token, and reads the server's counts. Repeated tokens are those of the lines that the prompt before
 * also had, wherever they stood, so a prefix that moves counts as a miss.
 */
import { numberedLines, Repo } from "../testing/fixtures.ts";
import { call, type Json, ModelServer, type Step } from "../testing/model_server.ts";
import { talk } from "../testing/run.ts";

const TARGET = 0.9;
const SERVER = new URL(Deno.args[0] ?? "http://127.0.0.1:8080").origin;
const TOPICS = ["retry", "parser", "queue", "logger", "router", "socket", "timer"];
const FILES = {
  "AGENTS.md": "Keep each module small, and name it after its one export.\n",
  ...Object.fromEntries(TOPICS.map((topic) => [`${topic}.txt`, numberedLines(4, topic)])),
};

async function post(path: string, body: object): Promise<Json> {
  const response = await fetch(SERVER + path, { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path} answered ${await response.text()}`);
  return await response.json();
}

/** The lines of `prompt` that `previous` also has. Each of those is matched only once. */
function repeatedIn(prompt: string, previous: string): string {
  const unmatched = Map.groupBy(previous.split("\n"), (line) => line);
  return prompt.split("\n").filter((line) => unmatched.get(line)?.pop() !== undefined).join("\n");
}

async function measure(title: string, questions: string[], moves: Step[]): Promise<void> {
  const rows: { prompt: number; repeated: number; cached: number }[] = [];
  let previous = "";
  await using relay = new ModelServer(moves.map((move) => async (body: Json) => {
    const request = { ...body, stream: false, stream_options: undefined, max_tokens: 1 };
    const { usage, timings } = await post("/v1/chat/completions", request);
    const { prompt } = await post("/apply-template", request);
    const content = previous && repeatedIn(prompt, previous);
    const { tokens } = await post("/tokenize", { content, parse_special: true });
    rows.push({ prompt: usage.prompt_tokens, repeated: tokens.length, cached: timings.cache_n });
    previous = prompt;
    return move;
  }));
  using repo = new Repo(FILES);
  const ask = talk(repo, relay, { model: "m", small_model: false, max_steps: TOPICS.length });
  for (const question of questions) await ask(question);

  const repeated = rows.reduce((sum, row) => sum + row.repeated, 0);
  const cached = rows.reduce((sum, row) => sum + Math.min(row.cached, row.repeated), 0);
  const percent = (100 * cached / repeated).toFixed(1);
  console.table(rows);
  console.log(`${title}: ${cached} of ${repeated} repeated tokens were cached (${percent}%).`);
  if (cached < TARGET * repeated) Deno.exitCode = 1;
}

const read = (topic: string): Step => call(["read_file", { path: `${topic}.txt` }]);
const question = (topic: string): string => `Where is the ${topic} described?`;
const answer = (topic: string): string => `It is in ${topic}.txt:1.`;

// The eighth step is past the limit, so it is the one that forces an answer.
await measure("A turn of eight steps", [question("retry")], [...TOPICS.map(read), answer("retry")]);
const chat = TOPICS.slice(0, 5);
await measure(
  "A chat of five turns",
  chat.map(question),
  chat.flatMap((topic) => [read(topic), answer(topic)]),
);
