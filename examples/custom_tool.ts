// Gives the agent a tool of your own: deno run -A examples/custom_tool.ts BASE_URL QUESTION
import { connect, runAgent } from "../agent.ts";
import { openIndex } from "../rag.ts";
import { READ_TOOLS, type Tool } from "../tools.ts";

const countLines: Tool<{ path: string }> = {
  name: "count_lines",
  description: "Count the lines of a file.",
  parameters: { path: { type: "string" } },
  run: async ({ path }, { index }) => `${(await index.workspace.readLines(path)).length} lines`,
};

const [base_url, question] = Deno.args;
const index = openIndex(".");
const options = { index, model: connect({ base_url })!, tools: [...READ_TOOLS, countLines] };

for await (const event of runAgent(question, options)) {
  if (event.type === "tool_end") console.log(`${event.name}: ${event.text}`);
  if (event.type === "answer") console.log(event.text, event.references);
}
