/** Chat completions with images, and with the reasoning that compatible servers want back. */
import imagePrompt from "../../prompts/image.md" with { type: "text" };
import { alternating, chatCompletions, toWire } from "../../src/model/dialects/chat_completions.ts";
import type { Dialect } from "../../src/model/dialects/dialect.ts";
import type { Message } from "../../src/model/messages.ts";
import { fill, type Image } from "../../src/system/text.ts";

const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

interface Delta extends Partial<Record<typeof REASONING_FIELDS[number], string>> {
  reasoning_details?: ReasoningDetail[];
}

export const dialect: Dialect = {
  ...chatCompletions,
  body: (chat) => ({
    ...chatCompletions.body(chat),
    messages: withImagesFromUser(chat.messages).map((message) => {
      return message.images
        ? { role: "user", content: partsOf(message) }
        : toWire(message, chat.endpoint);
    }),
  }),
  reader(draft): (chunk: { choices?: { delta?: Delta; message?: Delta }[] }) => string {
    const read = chatCompletions.reader(draft);
    return (chunk) => {
      const choice = chunk.choices?.[0];
      addReasoning(draft.providerData, choice?.delta ?? choice?.message ?? {});
      return read(chunk as never);
    };
  },
};

/** Only a user may send images, so those of a round of results follow it. The turns then alternate. */
export function withImagesFromUser(messages: Message[]): Message[] {
  const moved: Message[] = [];
  let waiting: Image[] = [];
  for (const [at, { images = [], ...message }] of messages.entries()) {
    moved.push(message);
    waiting.push(...images);
    if (waiting.length === 0 || messages[at + 1]?.role === "tool") continue;
    moved.push({ role: "user", content: fill(imagePrompt), images: waiting });
    waiting = [];
  }
  return alternating(moved);
}

function partsOf({ content, images = [] }: Message): object[] {
  const urls = images.map(({ type, base64 }) => ({ url: `data:${type};base64,${base64}` }));
  return [
    { type: "text", text: content },
    ...urls.map((image_url) => ({ type: "image_url", image_url })),
  ];
}

function addReasoning(providerData: Record<string, unknown>, delta: Delta): void {
  const field = REASONING_FIELDS.find((name) => delta[name]);
  if (field) providerData[field] = `${providerData[field] ?? ""}${delta[field]}`;
  for (const piece of delta.reasoning_details ?? []) {
    const details = (providerData.reasoning_details ??= []) as ReasoningDetail[];
    const last = details.at(-1);
    const key = piece.type === "reasoning.summary" ? "summary" : "text";
    const continues = last && last.type === piece.type && last.index === piece.index;
    if (!continues || piece.type === "reasoning.encrypted") details.push({ ...piece });
    else {
      last[key] = (last[key] ?? "") + (piece[key] ?? "");
      last.signature ||= piece.signature;
    }
  }
}
