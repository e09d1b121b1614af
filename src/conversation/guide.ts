/** Finds the guide, and puts as much of it as fits at the start of the transcript. */
import guidePrompt from "../../prompts/guide.md" with { type: "text" };
import type { Answer, Events, Strategy } from "../agent/events.ts";
import { cutExcerpt, roomFor } from "../agent/first_hits.ts";
import { budgetOf } from "../model/context_window.ts";
import { messageOf } from "../system/errors.ts";
import { formatExcerpt } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { excerptOf } from "../workspace/pages.ts";
import type { Workspace } from "../workspace/workspace.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md"];
const ROOM = { share: 0.1, most: 6000 };

export function withGuide(run: Strategy): Strategy {
  return async function* (question, options): Events<Answer> {
    const content = await guideOf(options.index.workspace, budgetOf(options.model));
    // What never changes comes first, so that a server can take it from its cache.
    if (content) options.transcript?.unshift({ role: "material", content });
    return yield* run(question, options);
  };
}

async function guideOf(workspace: Workspace, budget: number): Promise<string> {
  const paths = workspace.lastListed().map(({ path }) => path);
  const spelled = (name: string): string =>
    paths.find((path) => path.toLowerCase() === name.toLowerCase()) ?? name;
  const path = NAMES.map(spelled).find((path) => workspace.has(path));
  if (!path) return "";
  try {
    const lines = await workspace.readLines(path);
    if (lines.length === 0) return "";
    const excerpt = formatExcerpt(excerptOf(path, lines, 1, lines.length));
    return fill(guidePrompt, { excerpt: cutExcerpt(excerpt, roomFor(ROOM, budget)) });
  } catch (error) {
    warn(`Going on without the repository's guide. ${messageOf(error)}`);
    return "";
  }
}
