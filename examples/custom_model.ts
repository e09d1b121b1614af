// Gives the agent a model of your own: deno run --allow-read examples/custom_model.ts QUESTION
import { type Model, runAgent } from "../agent.ts";
import { openIndex } from "../rag.ts";

// This one quotes the first line that the search found. Yours would send `messages` to its SDK.
const model: Model = {
  reply({ messages }) {
    const found = messages.find(({ role }) => role === "material")?.content ?? "";
    const [, path, line, code] = found.match(/^(.+):\n(\d+)\| (.*)/m) ?? [];
    return Promise.resolve({ text: path ? `\`${code}\` (${path}:${line})` : "I cannot tell." });
  },
};

for await (const event of runAgent(Deno.args[0], { model, index: openIndex(".") })) {
  if (event.type === "answer") console.log(event.text, event.references);
}
