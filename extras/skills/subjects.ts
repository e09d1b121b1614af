/** Gathers the code that a skill is about: a file, some of its lines, a folder, a symbol or a diff. */
import { stripAnsiCode } from "@std/fmt/colors";
import { addFile, type Evidence } from "../../agent/material.ts";
import type { CodeIndex } from "../../rag/index.ts";
import { leadOf } from "../../rag/symbols.ts";
import { formatLine, itemsThatFit } from "../../tools/format.ts";
import { attempt, Failure, messageOf, UsageError, warn } from "../../workspace/errors.ts";
import { holdsPrivateKey, isSecretPath } from "../../workspace/secrets.ts";
import { withSlash } from "../../workspace/system.ts";
import { nearest } from "../../workspace/text.ts";
import { mapOf } from "../structure/map.ts";
import { Tracer } from "../structure/trace.ts";

const MAX_CHOICES = 8;
const MAX_USES = 10;
const MAX_HUNKS = 30;
const README_LINES = 30;

export async function addSubject(
  evidence: Evidence,
  index: CodeIndex,
  subject: string,
): Promise<void> {
  const { workspace } = index;
  const isFile = (path?: string): boolean => Boolean(path && attempt(() => workspace.file(path)));
  const [, path, first, last] = subject.match(/^(.+):(\d+)-(\d+)$/) ?? [];
  const [, within, symbol] = subject.match(/^(.+?):(?!:)(.+)$/) ?? [];
  if (isFile(subject)) return await addFile(evidence, workspace, subject);
  if (isFile(path)) {
    return await addFile(evidence, workspace, path, Number(first) || 1, Number(last));
  }
  if (isFile(within)) return await addSymbol(evidence, index, symbol, workspace.file(within).path);
  if (workspace.isFolder(subject)) return await addFolder(evidence, index, subject);
  try {
    await addSymbol(evidence, index, subject);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const paths = workspace.lastListed().flatMap((
      { path },
    ) => [path, path.replace(/\/[^/]*$/, "")]);
    const notSymbol = subject.includes("/") ? "" : `${messageOf(error)}\n`;
    throw new Failure(
      `${notSymbol}There is no file ${subject}. Nearest: ${nearest(subject, paths).join(", ")}`,
    );
  }
}

/** The diff itself, and its changed lines as they are now, which are what can be cited. */
export async function addDiff(
  evidence: Evidence,
  index: CodeIndex,
  coloured: string,
): Promise<void> {
  const diff: string = stripAnsiCode(coloured);
  const sections = diff.split(/^diff /m.test(diff) ? /^(?=diff )/m : /^(?=--- .*\n\+\+\+ )/m);
  const open = sections.filter((section) => {
    const paths = section.match(/(?<=^(?:---|\+\+\+) "?)[^\t"\n]+/gm) ?? [];
    return !paths.slice(0, 2).some((path) => isSecretPath(path)) && !holdsPrivateKey(section);
  });
  if (open.length === 0) {
    throw new UsageError("All of that is a change to secrets, which are never shown.");
  }
  if (open.length < sections.length) warn("Changes to secrets were left out.");
  evidence.notes.push(open.join("").trimEnd());
  const hunks = open.flatMap((section) => {
    const path = changedPath(section);
    return [...section.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)].map(([, first, size = 1]) => {
      return { path, first: Number(first), last: Number(first) + Number(size) - 1 };
    });
  });
  const withLines = hunks.filter(({ first, last }) => last >= first);
  for (const { path, first, last } of withLines.slice(0, MAX_HUNKS)) {
    // The diff may be of another branch, or of files that are gone.
    await addFile(evidence, index.workspace, path, first, last).catch(() => {});
  }
}

/** Git marks the new side with a letter, and writes other characters than ASCII as octal bytes. */
function changedPath(section: string): string {
  const written = section.match(/^\+\+\+ "?(?:[bciw]\/)?([^\t\n"]+)/m)?.[1] ?? "";
  return written.replace(/(\\[0-7]{3})+/g, (run) => {
    return new TextDecoder().decode(
      Uint8Array.from(run.split("\\").slice(1), (byte) => parseInt(byte, 8)),
    );
  });
}

async function addFolder(
  evidence: Evidence,
  { workspace }: CodeIndex,
  folder: string,
): Promise<void> {
  const prefix = withSlash(workspace.locate(folder));
  const readme = workspace.lastListed().find(({ path }) => {
    return path.startsWith(prefix) && /^readme(\.(md|rst|txt))?$/i.test(path.slice(prefix.length));
  });
  if (readme) {
    await addFile({ ...evidence, notes: [] }, workspace, readme.path, 1, README_LINES).catch(
      () => {},
    );
  }
  evidence.notes.push((await mapOf(workspace, folder)).text);
}

/** Within a file, `symbol` may also be the number of a line in the definition. */
async function addSymbol(
  evidence: Evidence,
  index: CodeIndex,
  symbol: string,
  within?: string,
): Promise<void> {
  await index.refresh();
  const tracer = new Tracer(index);
  const found = within && /^\d+$/.test(symbol)
    ? tracer.around(within, Number(symbol))
    : (await tracer.find(symbol)).filter(({ path }) => !within || path === within);
  if (found.length === 0) {
    throw new UsageError(`${within} has no definition at ${symbol}. See ibid map ${within}.`);
  }
  // Definitions in one file are overloads, and are shown together.
  if (found.length > MAX_CHOICES || found.some(({ path }) => path !== found[0].path)) {
    const choices = found.slice(0, MAX_CHOICES).map(formatLine).join("\n");
    throw new UsageError(
      `${symbol} has ${found.length} definitions. Name one as PATH:LINE.\n${choices}`,
    );
  }
  for (const { path, line, end_line } of found) {
    await addFile(
      evidence,
      index.workspace,
      path,
      leadOf(await index.workspace.readLines(path), line),
      end_line,
    );
  }
  const uses = itemsThatFit(tracer.callers(found[0].name, 1).map(formatLine), undefined, MAX_USES);
  if (uses.length > 0) evidence.notes.push(`Some uses, matched by name:\n${uses.join("\n")}`);
}
