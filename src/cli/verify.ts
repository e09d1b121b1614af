/** `ibid verify` checks the citations in texts and folders of documents, with no model. */
import { openIndex } from "../../rag.ts";
import { hasFailed, type Reference } from "../citations/references.ts";
import { unplacedWarning } from "../citations/repair.ts";
import { attempt, Failure, messageOf, UsageError } from "../system/errors.ts";
import { realPathOf, repositoryAround, withSlash } from "../system/paths.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { rewrite, withMovesFixed } from "../verify/fix.ts";
import { linesOf } from "../verify/markup.ts";
import { Verifier } from "../verify/verifier.ts";
import { textOf } from "../workspace/boundary.ts";
import { IgnoreRules, isIgnoredWithin } from "../workspace/ignore.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { UndoLog } from "../workspace/writes.ts";
import { readAll } from "./input.ts";
import { type Invocation, settingsFor } from "./invocation.ts";
import { renderDiff } from "./render.ts";
import { reportFailure } from "./terminal.ts";
import { renderLegend, renderSources, tallyOf } from "./verdicts.ts";

const MAX_TEXT_LENGTH = 2_000_000;
const TEXT_DOCUMENT = /\.(mdx?|markdown|rst|[ar]doc|org|txt)$|(^|\/)readme$/i;

/** What a run has found. It is also the JSON. */
interface Report {
  references: (Reference & { document: string; document_lines: number[] })[];
  documents: string[];
  ignored: { documents: number; citations: number };
  fixes: { document: string; diff: string }[];
  errors: { document: string; error: string }[];
}

export async function verify(invocation: Invocation): Promise<number> {
  const { index, workspace, flags } = invocation;
  const operands = invocation.operands.length > 0 ? invocation.operands : ["-"];
  const verifier = new Verifier({ index }, (top) => openIndex(top, settingsFor(top, flags)));
  const undo = flags.fix ? new UndoLog(workspace, `verify --fix ${operands.join(" ")}`) : undefined;
  const ignored = { documents: 0, citations: 0 };
  const report: Report = { references: [], documents: [], ignored, fixes: [], errors: [] };
  let code = 0;
  const fail = (document: string, error: unknown): void => {
    report.errors.push({ document, error: messageOf(error) });
    code = reportFailure(error);
  };

  const isFolder = (name: string): boolean => attempt(() => workspace.isFolder(name)) ?? false;
  const names = operands.flatMap((name) => {
    if (!isFolder(name)) return workspace.has(name) ? workspace.locate(name) : name;
    const { checked = [], left = [] } = documentsUnder(workspace, workspace.locate(name));
    if (checked.length + left.length === 0) fail(name, new Failure(`${name} has no documents.`));
    ignored.documents += left.length;
    return checked;
  });
  const isSingle = operands.length === 1 && !isFolder(operands[0]);
  for (const name of new Set(names)) {
    await verifyOne(name, verifier, undo, report, isSingle).catch((error) => fail(name, error));
  }
  if (flags.json || !isSingle || code === 0) {
    invocation.output(report, () => renderReport(report, isSingle));
  }
  return code || (report.references.some(hasFailed) ? 3 : 0);
}

function documentsUnder(workspace: Workspace, folder: string): Partial<Record<string, string[]>> {
  const { root, settings } = workspace;
  const rules = [new IgnoreRules(settings.verify_ignore.join("\n"), root)];
  const paths = workspace.lastListed().map(({ path }) => path)
    .filter((path) => path.startsWith(withSlash(folder)) && TEXT_DOCUMENT.test(path));
  return Object.groupBy(
    paths,
    (path) => isIgnoredWithin(rules, `${root}/${path}`, false) ? "left" : "checked",
  );
}

/** Adds one text's results to the report. With `undo`, it first rewrites the moved citations. */
async function verifyOne(
  name: string,
  verifier: Verifier,
  undo: UndoLog | undefined,
  report: Report,
  isSingle: boolean,
): Promise<void> {
  const { workspace } = verifier.context.index;
  const document = name !== "-" && workspace.has(name) ? name : undefined;
  let text = name === "-"
    ? await readAll(MAX_TEXT_LENGTH, "Verify it in parts.")
    : readNamed(name, workspace);
  if (text.length > MAX_TEXT_LENGTH) {
    throw new UsageError(`${name} is over ${MAX_TEXT_LENGTH} characters. Verify it in parts.`);
  }
  if (undo && !document) throw new UsageError("--fix needs files of the repository. Name them.");
  let verified = await verifier.verify(text, document);
  const after = undo ? await withMovesFixed(verifier, name, text, verified.places) : text;
  if (after !== text) {
    report.fixes.push({ document: name, diff: await rewrite(undo!, name, text, after) });
    text = after;
    verified = await verifier.verify(text, document);
  }
  for (const written of verified.unplaced) {
    warn((isSingle ? "" : `${name}: `) + unplacedWarning(written));
  }
  const linesAt = linesOf(text);
  for (const one of verified.references) {
    report.references.push({ ...one, document: name, document_lines: linesAt(one.spans) });
  }
  report.documents.push(name);
  report.ignored.citations += verified.ignored;
}

/** The user names the text, so it may lie outside the repository, as a saved review comment does. */
function readNamed(file: string, workspace: Workspace): string {
  if (workspace.has(file) || !attempt(() => Deno.statSync(file).isFile)) {
    return workspace.readText(file);
  }
  const top = repositoryAround(workspace.root);
  if (top && realPathOf(file)?.startsWith(withSlash(top))) {
    warn(`${file} is outside this folder, so its history is not used. Run ibid in ${top}.`);
  }
  return textOf(file, Deno.readFileSync(file));
}

/** One text lists every citation. Several list only the failures. */
function renderReport(report: Report, isSingle: boolean): string {
  const { references, documents, ignored, fixes, errors } = report;
  const listed = isSingle ? references : references.filter(hasFailed);
  const rows = listed.flatMap((one) => {
    // For a missing file, show the reason from history, which says where the lines went.
    const row = renderSources([one.reason ? { ...one, status: "exists" } : one]);
    if (!hasFailed(one) || one.document === "-") return row;
    return one.document_lines.map((line) => `${one.document}:${line}: ${row}`);
  });
  const summary = [
    !isSingle && `Checked ${count(documents.length, "document")}.`,
    isSingle && listed.length + ignored.citations === 0
      ? "The text cites no lines."
      : tallyOf(references),
    ignored.documents > 0 && `Left out ${count(ignored.documents, "document")}.`,
    ignored.citations > 0 &&
    `Left out ${count(ignored.citations, "marked citation")}.`,
    errors.length > 0 && `Could not finish ${count(errors.length, "path")}.`,
    fixes.length > 0 && `Rewrote ${count(fixes.length, "document")}; ibid undo takes that back.`,
  ].filter(Boolean).join(" ");
  const explained = new Set<string>();
  const legend = listed.map((one) => renderLegend([one], explained)).filter(Boolean);
  const diffs = fixes.map(({ diff }) => renderDiff(diff));
  return [...diffs, rows.join("\n"), [...legend, summary].join("\n")].filter(Boolean).join("\n\n");
}
