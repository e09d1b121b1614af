/**
 * Makes the turns of a request from any list of messages. Many chat templates insist that a user
 * speaks first, that users and assistants alternate, and that only an assistant follows a result.
 */
import assistantFiller from "../../prompts/assistant_filler.md" with { type: "text" };
import imagePrompt from "../../prompts/image.md" with { type: "text" };
import userFiller from "../../prompts/user_filler.md" with { type: "text" };
import { fill } from "../system/text.ts";
import type { Message } from "./messages.ts";

/** These fill a turn that is missing. They never vary, so that a server's cache stays valid. */
const USER_FILLER: Message = { role: "user", content: fill(userFiller) };
const ASSISTANT_FILLER: Message = { role: "assistant", content: fill(assistantFiller) };

export interface Turn extends Message {
  role: Exclude<Message["role"], "material">;
  /** The texts that `content` joins, for an API that caches a prefix only up to a marked text. */
  parts: { text: string; endsPrefix: boolean }[];
}

/** Without `imagesInResults`, the images of a round of results follow it as the user's. */
export function turnsOf(messages: Message[], imagesInResults = false): Turn[] {
  const prefixEnds = prefixEndsOf(messages);
  const turns: Turn[] = [];
  /** All that the user's side has said since the last reply. It follows that reply's results. */
  const waiting: Message[] = [];

  function add(role: Turn["role"], ...joined: Message[]): void {
    const parts = joined.map((one) => ({
      text: one.content,
      endsPrefix: prefixEnds.includes(one),
    }));
    const content = parts.map(({ text }) => text).join("\n\n");
    const images = joined.flatMap(({ images }) => images ?? []);
    turns.push({ ...joined[0], role, content, parts, images: images.length ? images : undefined });
  }

  function addWaiting(): void {
    if (waiting.length === 0) return;
    // Insert a reply. If the user's words were added to the result, they would look like the repository's text.
    if (turns.at(-1)?.role === "tool") add("assistant", ASSISTANT_FILLER);
    add("user", ...waiting.splice(0));
  }

  for (const message of messages.filter((one) => !isBlank(one))) {
    const { role, images } = message;
    if (role === "assistant") {
      if (waiting.length === 0 && turns.at(-1)?.role !== "tool") waiting.push(USER_FILLER);
      addWaiting();
      add(role, message);
    } else if (role === "tool" && images && !imagesInResults) {
      add(role, { ...message, images: undefined });
      waiting.push({ role: "user", content: fill(imagePrompt), images });
    } else if (role === "tool" || (role === "system" && message === messages[0])) {
      add(role, message);
    } else waiting.push(message);
  }
  addWaiting();
  return turns;
}

/** Servers refuse such a message, or drop it and so break the alternation. */
function isBlank({ role, content, calls, images }: Message): boolean {
  return role !== "tool" && !content.trim() && !calls?.length && !images;
}

/**
 * The messages that end a prefix which the next question repeats: the system prompt, the
 * repository's guide, and the question before this one.
 */
function prefixEndsOf(messages: Message[]): (Message | undefined)[] {
  const [system, second] = messages;
  const question = messages.findLastIndex(({ pinned }) => pinned);
  const earlier = messages.findLast(({ role }, at) => role === "user" && at < question);
  return [system, second?.role === "material" ? second : undefined, earlier];
}
