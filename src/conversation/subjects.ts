/** Gathers the code that a skill is about: a file, some of its lines, a folder or a symbol. */
import type { CodeIndex } from "../../rag.ts";
import { commentStart } from "../rag/symbols.ts";
import { mapOf } from "../structure/map.ts";
import { overviewOf } from "../structure/overview.ts";
import { Tracer } from "../structure/tracer.ts";
import { attempt, Failure, messageOf, UsageError } from "../system/errors.ts";
import { type Excerpts, formatLine } from "../system/excerpts.ts";
import { itemsThatFit } from "../system/limits.ts";
import { nearest } from "../system/text.ts";
import { addFile } from "./attachments.ts";

const MAX_CHOICES = 8;
const MAX_USES = 10;
const OVERVIEW_BYTES = 3000;

export class UnknownSubject extends Failure {}

export async function addSubject(
  gathered: Excerpts,
  index: CodeIndex,
  subject: string,
): Promise<void> {
  const { workspace } = index;
  const isFile = (path?: string): boolean => Boolean(path && attempt(() => workspace.file(path)));
  const [, path, first, last] = subject.match(/^(.+):(\d+)-(\d+)$/) ?? [];
  const [, within, symbol] = subject.match(/^(.+?):(?!:)(.+)$/) ?? [];
  if (isFile(subject)) return await addFile(gathered, workspace, subject);
  if (isFile(path)) {
    return await addFile(gathered, workspace, path, Number(first) || 1, Number(last));
  }
  if (isFile(within)) return await addSymbol(gathered, index, symbol, workspace.file(within).path);
  if (workspace.isFolder(subject)) return await addFolder(gathered, index, subject);
  try {
    await addSymbol(gathered, index, subject);
  } catch (error) {
    if (!(error instanceof Failure) || error instanceof UsageError) throw error;
    const paths = workspace.lastListed().flatMap((
      { path },
    ) => [path, path.replace(/\/[^/]*$/, "")]);
    const notSymbol = subject.includes("/") ? "" : `${messageOf(error)}\n`;
    throw new UnknownSubject(
      `${notSymbol}There is no file ${subject}. Nearest: ${nearest(subject, paths).join(", ")}`,
    );
  }
}

/** Whether a word is a path, or exactly a symbol's name. Either outranks a branch of that name. */
export async function isSubject(index: CodeIndex, word: string): Promise<boolean> {
  if (index.workspace.has(word)) return true;
  if (!/^\w+$/.test(word) || /^(HEAD|[\da-f]{7,})$/.test(word)) return false;
  await index.refresh();
  const found = await new Tracer(index).find(word).catch((error) => {
    if (error instanceof Failure) return []; // No definition was found.
    throw error;
  });
  return found.some(({ name }) => name === word);
}

async function addFolder(
  gathered: Excerpts,
  { workspace }: CodeIndex,
  folder: string,
): Promise<void> {
  const { excerpts, notes } = await overviewOf(workspace, OVERVIEW_BYTES, folder);
  gathered.excerpts.push(...excerpts);
  gathered.notes.push(...notes, (await mapOf(workspace, folder)).text);
}

/** Within a file, `symbol` may also be the number of a line in the definition. */
async function addSymbol(
  gathered: Excerpts,
  index: CodeIndex,
  symbol: string,
  within?: string,
): Promise<void> {
  if (within) index.workspace.refuseIfHidden(within);
  await index.refresh();
  const tracer = new Tracer(index);
  const found = within && /^\d+$/.test(symbol)
    ? await tracer.around(within, Number(symbol))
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
      gathered,
      index.workspace,
      path,
      commentStart(await index.workspace.readLines(path), line),
      end_line,
    );
  }
  const callers = await tracer.callersOf(found[0].name, 1);
  const uses = itemsThatFit(callers.map(formatLine), undefined, MAX_USES);
  if (uses.length > 0) gathered.notes.push(`Some uses, matched by name:\n${uses.join("\n")}`);
}
