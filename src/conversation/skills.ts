/** A skill is one Markdown prompt, run with its subject's code in the first request. */
import { extract } from "@std/front-matter/yaml";
import compare from "../../prompts/skills/compare.md" with { type: "text" };
import explain from "../../prompts/skills/explain.md" with { type: "text" };
import review from "../../prompts/skills/review.md" with { type: "text" };
import summary from "../../prompts/skills/summary.md" with { type: "text" };
import testSuggest from "../../prompts/skills/test-suggest.md" with { type: "text" };
import type { CodeIndex } from "../../rag.ts";
import type { Hit } from "../rag/hits.ts";
import { userFolder } from "../settings/load.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { granted } from "../system/permissions.ts";
import { fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { textOf } from "../workspace/boundary.ts";

const BUNDLED = { explain, review, summary, compare, "test-suggest": testSuggest };
const RELATED_HITS = 3;

export interface Skill {
  prompt: string;
  usage: string;
  summary?: string;
  /** A query whose hits are shown beside the subject. */
  search?: string;
}

/** Each skill's name, and how to get its text. A user's file outranks ours of the same name. */
function findSkills(): Map<string, () => string> {
  const skills = new Map(Object.entries(BUNDLED).map(([name, text]) => [name, () => text]));
  const path = `${userFolder()}/skills`;
  if (!userFolder() || !granted({ name: "read", path })) return skills;
  for (const name of namesIn(path)) {
    const read = (): string => textOf(`${path}/${name}`, Deno.readFileSync(`${path}/${name}`));
    if (/^[\w-]+\.md$/i.test(name)) skills.set(name.slice(0, -".md".length).toLowerCase(), read);
  }
  return skills;
}

function namesIn(folder: string): string[] {
  try {
    return [...Deno.readDirSync(folder)].map(({ name }) => name);
  } catch (error) {
    const isAbsent = error instanceof Deno.errors.NotFound;
    if (!isAbsent) warn(`Going on without your own skills. ${messageOf(error)}`);
    return [];
  }
}

export function skillNames(): string[] {
  return [...findSkills().keys()];
}

export function loadSkill(name: string): Skill {
  return parseSkill(name, findSkills().get(name)?.() ?? "");
}

export async function relatedTo(
  { search }: Skill,
  subject: string,
  index: CodeIndex,
): Promise<Hit[]> {
  return search ? await index.search(fill(search, { subject }), { limit: RELATED_HITS }) : [];
}

function parseSkill(name: string, file: string): Skill {
  const text = file.replaceAll("\r\n", "\n").trim();
  try {
    const { attrs, body } = text.startsWith("---\n") ? extract(text) : { attrs: {}, body: text };
    const { usage = "[SUBJECT...|-]", summary, search } = attrs as Partial<Skill>;
    if (typeof usage !== "string") throw new Error("put its usage in quotes.");
    if (!body.trim()) throw new Error("it has no prompt.");
    return { prompt: body, usage, summary, search: search && String(search) };
  } catch (error) {
    throw new UsageError(`Cannot use the skill ${name}.md: ${messageOf(error).split("\n")[0]}`);
  }
}
