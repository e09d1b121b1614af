/** A skill is one Markdown prompt, run with its subject's code in the first request. */
import { extract } from "@std/front-matter/yaml";
import type { Command, Invocation } from "../../extra.ts";
import compare from "../../prompts/skills/compare.md" with { type: "text" };
import explain from "../../prompts/skills/explain.md" with { type: "text" };
import review from "../../prompts/skills/review.md" with { type: "text" };
import summary from "../../prompts/skills/summary.md" with { type: "text" };
import testSuggest from "../../prompts/skills/test-suggest.md" with { type: "text" };
import { exitCodeOf, takeTurn } from "../cli/ask.ts";
import { readAll } from "../cli/input.ts";
import type { CodeIndex } from "../rag/code_index.ts";
import type { Hit } from "../rag/hits.ts";
import { userFolder } from "../settings/load.ts";
import { attempt, messageOf, UsageError } from "../system/errors.ts";
import type { Evidence } from "../system/excerpts.ts";
import { granted } from "../system/permissions.ts";
import { fill } from "../system/text.ts";
import { textOf } from "../workspace/boundary.ts";

const BUNDLED = { explain, review, summary, compare, "test-suggest": testSuggest };
const MAX_INPUT_LENGTH = 10_000_000;
const RELATED_HITS = 3;

interface Skill {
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
  const entries = userFolder() && granted({ name: "read", path }) &&
    attempt(() => [...Deno.readDirSync(path)]);
  for (const { name } of entries || []) {
    const read = (): string => textOf(`${path}/${name}`, Deno.readFileSync(`${path}/${name}`));
    if (/^[\w-]+\.md$/i.test(name)) skills.set(name.slice(0, -".md".length).toLowerCase(), read);
  }
  return skills;
}

export function skillCommands(): Record<string, Command> {
  return Object.fromEntries([...findSkills()].map(([name, read]) => {
    // A skill that cannot be used says why when it is run, and must not break the help.
    const { usage = "[SUBJECT...]", summary = "your own skill" } = attempt(() =>
      parseSkill(name, read())
    ) ?? {};
    const command: Command = {
      // Standard input can stand for the operand.
      usage: usage.endsWith("|-") ? `[${usage}]` : usage,
      summary,
      group: "Skills",
      takesTurn: true,
      inChat: true,
      run: (invocation) => runSkill(parseSkill(name, read()), invocation),
    };
    return [name, command];
  }));
}

export function loadSkill(name: keyof typeof BUNDLED): Skill {
  return parseSkill(name, findSkills().get(name)?.() ?? BUNDLED[name]);
}

/**
 * Runs a skill on the subjects that the operands name. Where the usage has `-`, a pipe can be the
 * subject. A caller that has already read the pipe gives its text as `input`.
 */
export async function runSkill(
  skill: Skill,
  invocation: Invocation,
  input?: string,
): Promise<number> {
  const { usage } = skill;
  const { name, operands, index, workspace, chat } = invocation;
  const needsInput = operands.join() === "-" || (operands.length === 0 && usage.endsWith("|-"));
  const isPiped = operands.length === 0 && usage.includes("-") && !Deno.stdin.isTerminal();
  if (!chat.isInteractive && (isPiped || operands.join() === "-")) {
    input ??= await readInput(name, needsInput);
  }
  let evidence: Evidence = { excerpts: [], notes: [] };
  let subject = "this change";
  if (input) {
    const { evidenceOf, piecesOf, pipedChanges } = await import("../git/parts.ts");
    evidence = evidenceOf(await piecesOf(workspace, pipedChanges(workspace, input)));
  } else {
    if (needsInput) throw new UsageError(`Usage: ibid ${name} ${usage}`);
    const { addSubject } = await import("./subjects.ts");
    for (const one of operands.length > 0 ? operands : ["."]) {
      await addSubject(evidence, index, one);
    }
    subject = operands.join(" and ") || "this repository";
  }
  const hits = await relatedTo(skill, subject, index);
  evidence.excerpts.push(
    ...hits.filter((hit) => !evidence.excerpts.some(({ path }) => path === hit.path)),
  );
  const prepared = { prompt: fill(skill.prompt, { subject }), evidence };
  const result = await takeTurn(invocation, [name, ...operands].join(" "), { skill: prepared });
  return exitCodeOf(result, invocation);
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

export async function readInput(name: string, isNeeded: boolean): Promise<string> {
  const text = await readAll(MAX_INPUT_LENGTH);
  if (!text && isNeeded) {
    throw new UsageError(`Standard input is empty. Name a FILE, or try: git diff | ibid ${name}`);
  }
  if (text.length <= MAX_INPUT_LENGTH) return text;
  throw new UsageError(`Standard input is over ${MAX_INPUT_LENGTH} characters. Give a part of it.`);
}
