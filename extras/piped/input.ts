/** Reads standard input of any size, and fits it into a request. */
import { stripAnsiCode } from "@std/fmt/colors";
import inputPrompt from "../../prompts/input.md" with { type: "text" };
import { roomFor } from "../../src/agent/first_hits.ts";
import { openKeyboard, stdinText } from "../../src/cli/input.ts";
import { UsageError } from "../../src/system/errors.ts";
import { HeadAndTail } from "../../src/system/limits.ts";
import { fill } from "../../src/system/text.ts";
import { warn } from "../../src/system/warnings.ts";
import { holdsPrivateKey } from "../../src/workspace/secrets.ts";

const KEPT_OF_EACH_END = 500_000;
const ROOM = { share: 0.25, most: 40_000 };

export async function readEnds(): Promise<string> {
  openKeyboard();
  const ends = new HeadAndTail(KEPT_OF_EACH_END);
  for await (const piece of stdinText()) ends.add(piece);
  return ends.toString();
}

/** Standard input as the model gets it: whole if it fits, and else its start and its end. */
export function asMaterial(input: string, budget: number): string {
  if (!input.trim()) throw new UsageError("The question has @-, and standard input is empty.");
  if (holdsPrivateKey(input)) {
    throw new UsageError("Standard input holds a private key, so it is not sent.");
  }
  const plain: string = stripAnsiCode(input.replaceAll("\r\n", "\n"));
  const ends = new HeadAndTail(Math.floor(roomFor(ROOM, budget) / 2)).add(plain);
  if (ends.isCut) warn("Standard input does not fit the context window, so its middle was cut.");
  return fill(inputPrompt, { input: `${ends}`.trimEnd() });
}
