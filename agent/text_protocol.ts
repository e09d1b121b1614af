/** Tool calling for any model: the tools go into the prompt, and calls and results into the text. */
import instructions from "../prompts/text_protocol.md" with { type: "text" };
import resultPrompt from "../prompts/text_result.md" with { type: "text" };
import { signatureOf, type Tool } from "../tools/tool.ts";
import { fill, type Message } from "./messages.ts";

export function describeInText(tools: readonly Tool[]): string {
  const rows = tools.map((tool) => `- ${signatureOf(tool)}: ${tool.description}`);
  return tools.length > 0 ? `\n\n${fill(instructions, { tools: rows.join("\n") })}` : "";
}

export function asText(messages: Message[], tools: readonly Tool[]): Message[] {
  return messages.map(({ calls = [], answers, ...message }) => {
    const { role, content } = message;
    if (role === "system") return { role, content: content + describeInText(tools) };
    if (answers) {
      return {
        ...message,
        role: "user",
        content: fill(resultPrompt, { ...answers, result: content }),
      };
    }
    const lines = calls.map((call) => `tool: ${call.name}(${call.arguments})`);
    return { ...message, content: [content, ...lines].join("\n").trim() };
  });
}
