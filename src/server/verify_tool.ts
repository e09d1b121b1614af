/** `ibid verify` as a tool for other agents. */
import { failureOf, hasFailed, type Reference } from "../citations/references.ts";
import { unplacedWarning } from "../citations/repair.ts";
import { Failure } from "../system/errors.ts";
import { citationOf } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { Access } from "../tools/access.ts";
import type { Tool } from "../tools/tool.ts";
import { linesOf } from "../verify/markup.ts";
import { Verifier } from "../verify/verifier.ts";

export const verifyCitations: Tool<{ text?: string; path?: string }> = {
  name: "verify_citations",
  description: "Check each path:line citation in a text, or in the document at path: do the " +
    "lines exist, and do they have the names, numbers and quotes of the sentence that cites " +
    "them? In a committed document, have they moved or changed since?",
  parameters: {
    text: { type: "string", optional: true },
    path: { type: "string", optional: true },
  },
  async run(args, { index, index: { workspace }, signal }): Promise<string> {
    const document = args.path && workspace.locate(args.path);
    if (args.text === undefined && !document) throw new Failure("Give a text or a path.");
    const text = args.text ?? workspace.readText(document!);
    const verifier = new Verifier({ index, signal, access: new Access(workspace) });
    const { references, unplaced, ignored } = await verifier.verify(text, document);
    if (ignored > 0) warn(`Left out ${count(ignored, "marked citation")}.`);
    const linesAt = linesOf(text);
    const verdictOf = (one: Reference): string =>
      `${citationOf(one)} is ${one.status === "missing" && !one.reason ? one.status : one.support}`;
    const failures = references.filter(hasFailed).flatMap((one) => {
      const failure = `${verdictOf(one)}: ${one.reason ?? failureOf(one)}`;
      return document
        ? linesAt(one.spans).map((line) => `${document}:${line}: ${failure}`)
        : failure;
    });
    const passed = references.filter((one) => !hasFailed(one)).map(verdictOf);
    return [...unplaced.map(unplacedWarning), ...failures, ...passed].join("\n") ||
      "The text cites no lines.";
  },
};
