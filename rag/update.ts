/** The index as data: how it is saved, and brought up to date by reading only the files that changed. */
import { attempt, Failure, pause } from "../workspace/errors.ts";
import type { Store } from "../workspace/store.ts";
import { formatBytes, isImage, splitLines } from "../workspace/text.ts";
import { type FileEntry, HOW_TO_NARROW } from "../workspace/walk.ts";
import {
  MAX_READ_BYTES,
  NotText,
  type Progress,
  Secret,
  type Workspace,
} from "../workspace/workspace.ts";
import { languageOf } from "./languages.ts";
import { type Definition, definitionsIn, leadOf } from "./symbols.ts";
import { defining, fileTerms } from "./terms.ts";
import { Embedder, mergeColumns } from "./vectors.ts";

export const INDEX_FILE = "index.json";

/** Raise this with any change to the format, the chunks or the terms. */
const FORMAT_VERSION = 3;

/** The term of a file that only its first line shows to be code, since ranking reads no file. */
export const SCRIPT = "kind:script";

export interface IndexData {
  /** One entry for each file. A file that is not text has no chunks. */
  paths: string[];
  fingerprints: number[];
  chunkCounts: number[];
  /** One entry for each chunk, in the order of the files: its last line, and its number of terms. */
  ends: number[];
  lengths: number[];
  columns: Uint8Array<ArrayBuffer>;
}

export function emptyIndex(): IndexData {
  const columns = new Uint8Array();
  return { paths: [], fingerprints: [], chunkCounts: [], ends: [], lengths: [], columns };
}

export function saveIndex(store: Store, data: IndexData): void {
  const columns = data.columns.toBase64();
  store.write(
    INDEX_FILE,
    JSON.stringify({ version: FORMAT_VERSION, checksum: checksum(data), ...data, columns }),
  );
}

/** The saved index, unless it is missing, damaged or of another version. */
export function loadIndex(store: Store): IndexData | undefined {
  return attempt(() => {
    const saved = JSON.parse(store.readText(INDEX_FILE)!);
    const { paths, fingerprints, chunkCounts, ends, lengths } = saved as IndexData;
    const columns = Uint8Array.fromBase64(saved.columns);
    const data = { paths, fingerprints, chunkCounts, ends, lengths, columns };
    const isWhole = saved.version === FORMAT_VERSION && saved.checksum === checksum(data) &&
      fingerprints.length === paths.length && paths.every((path) => typeof path === "string") &&
      chunkCounts.every((count) => Number.isInteger(count) && count >= 0) &&
      chunkCounts.reduce((sum, count) => sum + count, 0) === ends.length;
    return isWhole ? data : undefined;
  });
}

/** Catches damage that leaves the JSON valid. A cryptographic hash would cost a tenth of a search. */
function checksum({ chunkCounts, ends, lengths, columns }: IndexData): number {
  const whole = columns.length >> 2;
  const parts = [
    new Int32Array(columns.buffer, columns.byteOffset, whole),
    ...[columns.subarray(4 * whole), chunkCounts, ends, lengths].map((part) =>
      new Int32Array(part)
    ),
  ];
  return parts.reduce(mixIn, 0);
}

function mixIn(sum: number, numbers: Int32Array): number {
  for (let at = 0; at < numbers.length; at++) sum = (Math.imul(sum, 31) + numbers[at]) | 0;
  return sum;
}

export interface UnsearchedFile {
  path: string;
  reason: string;
}

/** Not worth opening. Any other binary file is found out by its first bytes. */
const NOT_TEXT =
  /\.(png|jpe?g|gif|webp|ico|svg|pdf|[7gx]z|zip|tar|jar|mp[34]|wav|woff2?|[ot]tf|wasm|so|dll|exe|[ao]|class|pyc|map)$/i;

/** Files that people expect to be text. Any other that turns out to be binary is passed over quietly. */
const EXPECTED_TEXT =
  /\.(txt|md|rst|csv|tsv|json|ya?ml|toml|ini|xml|html|css|log|ps1|bat|properties)$/i;
/** Encoded data has no words, and its pieces would swamp the index. */
const ENCODED = /(?<![\w+/=-])[\w+/=-]{60,}/g;
const MIN_ENCODED_FILE_LENGTH = 30_000;
const BYTE_ORDER_MARK_SIZE = 3;
/** The fingerprint of a file that could not be read. It matches none, so the file is tried again. */
const UNREAD = 0;

export function searchableFiles(workspace: Workspace): FileEntry[] {
  const { root, settings, documents } = workspace;
  const files = workspace.list().filter((file) => {
    if (documents?.needsConverter(file.path)) return documents?.indexedText(file) !== undefined;
    return !isOversized(file, workspace) && !NOT_TEXT.test(file.path);
  });
  const total = files.reduce((sum, file) => sum + Math.min(file.size, settings.max_file_bytes), 0);
  if (total <= settings.max_index_bytes) return files;
  const [size, limit] = [total, settings.max_index_bytes].map(formatBytes);
  throw new Failure(`${root} holds ${size} to index, over the limit of ${limit}. ${HOW_TO_NARROW}`);
}

function isOversized({ path, size }: FileEntry, { settings, documents }: Workspace): boolean {
  return size > settings.max_file_bytes && !documents?.isBulky(path);
}

/** Why a file that a user would expect to be searched was not, given the `error` of reading it. */
export function omissionOf(
  { path, size }: Pick<FileEntry, "path" | "size">,
  error: unknown,
  workspace: Workspace,
): string | undefined {
  if (workspace.documents?.needsConverter(path)) return isImage(path) ? undefined : "a document";
  if (NOT_TEXT.test(path) || error instanceof Secret) return undefined;
  if (!(error instanceof NotText)) return size > MAX_READ_BYTES ? "too large" : "unreadable";
  return isExpectedText(path) ? "not UTF-8 text" : undefined;
}

function isExpectedText(path: string): boolean {
  return languageOf(path) !== undefined || EXPECTED_TEXT.test(path);
}

/** The listed files whose text the index lacks, each with the reason. */
export function unsearchedFiles(data: IndexData, workspace: Workspace): UnsearchedFile[] {
  const searched = new Set(data.paths.filter((_, at) => data.chunkCounts[at] > 0));
  const unread = new Set(data.paths.filter((_, at) => data.fingerprints[at] === UNREAD));
  const others = workspace.lastListed().filter(({ path, size }) =>
    size > BYTE_ORDER_MARK_SIZE && !searched.has(path)
  );
  return others.flatMap((file) => {
    const { path } = file;
    if (workspace.documents?.needsConverter(path) && !isImage(path)) {
      const isConverted = workspace.documents.indexedText(file) !== undefined;
      return { path, reason: isConverted ? "has no text" : "needs ibid index --documents" };
    }
    if (NOT_TEXT.test(path)) return [];
    if (isOversized(file, workspace)) return { path, reason: "over max_file_bytes" };
    if (!unread.has(path) && !isExpectedText(path)) return [];
    try {
      workspace.readListed(file);
      return [];
    } catch (error) {
      const reason = omissionOf(file, error, workspace);
      return reason ? { path, reason } : [];
    }
  });
}

/** Returns `old` itself if nothing has changed. */
export async function updateIndex(
  old: IndexData,
  workspace: Workspace,
  onProgress?: Progress,
  signal?: AbortSignal,
): Promise<IndexData> {
  const unread = new Map(searchableFiles(workspace).map((file) => [file.path, file]));
  const isKept = old.paths.map((path, at) => {
    const file = unread.get(path);
    const isUnchanged = file?.fingerprint === old.fingerprints[at] ||
      (file !== undefined && old.fingerprints[at] === UNREAD &&
        indexedTextOf(file, workspace) === undefined);
    if (isUnchanged) unread.delete(path);
    return isUnchanged;
  });
  if (unread.size === 0 && isKept.every(Boolean)) return old;

  const { data, renumbered } = keepOnly(old, isKept);
  const embedder = new Embedder();
  for (const [done, file] of [...unread.values()].entries()) {
    onProgress?.(done, unread.size);
    await pause(signal);
    const text = indexedTextOf(file, workspace);
    addFile(
      data,
      embedder,
      text === undefined ? { ...file, fingerprint: UNREAD } : file,
      text ?? "",
    );
  }
  const added = embedder.sorted();
  await pause(signal);
  data.columns = mergeColumns(old.columns, renumbered, added);
  return data;
}

/** Empty for a file that has no text to index, and undefined for one that cannot be read now. */
function indexedTextOf(file: FileEntry, workspace: Workspace): string | undefined {
  try {
    const text = workspace.documents?.indexedText(file) ?? workspace.readListed(file);
    // Looking for it is slow, so a small file is spared unless its middle has no spaces.
    const middle = text.slice(text.length >> 1, (text.length >> 1) + 200);
    return text.length > MIN_ENCODED_FILE_LENGTH || !middle.includes(" ")
      ? text.replace(ENCODED, withoutData)
      : text;
  } catch (error) {
    return error instanceof NotText || error instanceof Secret ? "" : undefined;
  }
}

/** A long path or name is no data, and has few capitals and digits. */
function withoutData(run: string): string {
  return run.replace(/[^A-Z\d]/g, "").length > run.length / 3 && /\d/.test(run) ? " " : run;
}

function keepOnly(old: IndexData, isKept: boolean[]): { data: IndexData; renumbered: Int32Array } {
  const data = emptyIndex();
  const renumbered = new Int32Array(old.ends.length).fill(-1);
  let first = 0;
  old.chunkCounts.forEach((count, file) => {
    if (isKept[file]) {
      data.paths.push(old.paths[file]);
      data.fingerprints.push(old.fingerprints[file]);
      data.chunkCounts.push(count);
      for (let chunk = first; chunk < first + count; chunk++) {
        renumbered[chunk] = data.ends.length;
        data.ends.push(old.ends[chunk]);
        data.lengths.push(old.lengths[chunk]);
      }
    }
    first += count;
  });
  return { data, renumbered };
}

function addFile(data: IndexData, embedder: Embedder, file: FileEntry, text: string): void {
  const lines = splitLines(text);
  const definitions = definitionsIn(file.path, lines);
  const ends = chunkEnds(lines, definitions);
  data.paths.push(file.path);
  data.fingerprints.push(file.fingerprint);
  data.chunkCounts.push(ends.length);
  if (ends.length === 0) return;

  const symbols = [...new Set(definitions.map(({ name }) => name))];
  for (const term of fileTerms(file.path, symbols)) embedder.addTerm(data.ends.length, term);
  if (languageOf(file.path, lines[0]) !== languageOf(file.path)) {
    embedder.addTerm(data.ends.length, SCRIPT);
  }
  let [line, offset, nextDefinition] = [0, 0, 0];
  for (const end of ends) {
    const [chunk, start] = [data.ends.length, offset];
    for (; line < end; line++) offset = text.indexOf("\n", offset) + 1 || text.length;
    while (definitions[nextDefinition]?.line <= end) {
      embedder.addTerm(chunk, defining(definitions[nextDefinition++].name));
    }
    data.lengths.push(embedder.addText(chunk, text, start, offset));
    data.ends.push(end);
  }
}

const MIN_LINES = 20;
const MAX_LINES = 80;

/** The last line of each chunk. Together the chunks cover the file. */
function chunkEnds(lines: string[], definitions: Definition[]): number[] {
  const ends: number[] = [];
  let done = 0;
  const cutAfter = (line: number): void => void ends.push(done = line);
  const natural = definitions.length > 0
    ? definitions.map(({ line }) => leadOf(lines, line) - 1)
    : headings(lines);
  for (const end of [...natural, lines.length]) {
    while (end - done > MAX_LINES) cutAfter(done + Math.min(MAX_LINES, (end - done) >> 1));
    if (end - done >= MIN_LINES) cutAfter(end);
  }
  if (done < lines.length) cutAfter(lines.length);
  return ends;
}

function headings(lines: string[]): number[] {
  const found: number[] = [];
  lines.forEach((line, at) => /^#+ /.test(line) && found.push(at));
  return found;
}
