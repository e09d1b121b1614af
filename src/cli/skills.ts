/** Each skill is a command, whose operands or whose standard input are its subject. */
import { loadSkill, relatedTo, type Skill, skillNames } from "../conversation/skills.ts";
import { addSubject } from "../conversation/subjects.ts";
import { excerptsOf, piecesOf, pipedChanges } from "../git/parts.ts";
import { attempt, UsageError } from "../system/errors.ts";
import type { Excerpts } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import type { Command } from "./arguments.ts";
import { Chat } from "./chat.ts";
import { readAll } from "./input.ts";
import type { Invocation } from "./invocation.ts";

const MAX_INPUT_LENGTH = 10_000_000;

export function skillCommands(): Record<string, Command> {
  return Object.fromEntries(
    skillNames().map((name) => {
      // A skill that cannot be used says why when it is run, and must not break the help.
      const { usage = "[SUBJECT...]", summary = "your own skill" } = attempt(() =>
        loadSkill(name)
      ) ?? {};
      const command: Command = {
        // Standard input can stand for the operand.
        usage: usage.endsWith("|-") ? `[${usage}]` : usage,
        summary,
        group: "Skills",
        takesTurn: true,
        inChat: true,
        run: (invocation, chat) => runSkill(loadSkill(name), invocation, chat),
      };
      return [name, command];
    }),
  );
}

/**
 * Runs a skill on the subjects that the operands name. Where the usage has `-`, a pipe can be the
 * subject. A caller that has already read the pipe gives its text as `input`.
 */
export async function runSkill(
  skill: Skill,
  invocation: Invocation,
  chat?: Chat,
  input?: string,
): Promise<number> {
  const { usage } = skill;
  const { name, operands } = invocation;
  const needsInput = operands.join() === "-" || (operands.length === 0 && usage.endsWith("|-"));
  const isPiped = operands.length === 0 && usage.includes("-") && !Deno.stdin.isTerminal();
  if (!chat && (isPiped || operands.join() === "-")) {
    input ??= await readInput(name, needsInput);
  }
  chat ??= new Chat(invocation);
  const { index, index: { workspace } } = chat;
  let code: Excerpts = { excerpts: [], notes: [] };
  let subject = "this change";
  if (input) {
    code = excerptsOf(
      await piecesOf(workspace, pipedChanges(workspace, input)),
    );
  } else {
    if (needsInput) throw new UsageError(`Usage: ibid ${name} ${usage}`);
    for (const one of operands.length > 0 ? operands : ["."]) {
      await addSubject(code, index, one);
    }
    subject = operands.join(" and ") || "this repository";
  }
  const hits = await relatedTo(skill, subject, index);
  code.excerpts.push(
    ...hits.filter((hit) => !code.excerpts.some(({ path }) => path === hit.path)),
  );
  const prepared = { prompt: fill(skill.prompt, { subject }), evidence: code };
  return chat.exitCodeOf(await chat.takeTurn([name, ...operands].join(" "), { skill: prepared }));
}

export async function readInput(name: string, isNeeded: boolean): Promise<string> {
  const text = await readAll(MAX_INPUT_LENGTH, "Give a part of it.");
  if (!text && isNeeded) {
    throw new UsageError(`Standard input is empty. Name a FILE, or try: git diff | ibid ${name}`);
  }
  return text;
}
