/** Which files a search covers, and why it passes over the others. */
import { Failure } from "../system/errors.ts";
import { formatBytes, someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { MAX_READ_BYTES, NotText, Secret } from "../workspace/boundary.ts";
import { isImage } from "../workspace/documents/images.ts";
import { isNotebook } from "../workspace/documents/notebook.ts";
import { type FileEntry, HOW_TO_NARROW, NOT_CHECKED_OUT } from "../workspace/walk.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { withoutEncodedData } from "./encoded.ts";
import { type IndexData, UNREAD } from "./index_file.ts";
import { languageOf } from "./languages.ts";
import { coverage, type Query } from "./query.ts";
import { titleOf } from "./terms.ts";

/** Not worth opening. Any other binary file is found out by its first bytes. */
const NOT_TEXT =
  /\.(png|jpe?g|gif|webp|ico|svg|pdf|[7gx]z|zip|tar|jar|mp[34]|wav|woff2?|[ot]tf|wasm|so|dll|exe|[ao]|class|pyc|map)$/i;
const OTHER_TEXT =
  /\.(txt|md|rst|csv|tsv|json|ya?ml|toml|ini|xml|html|css|log|ps1|bat|properties)$/i;
const BYTE_ORDER_MARK_SIZE = 3;
/** A query of up to this many terms is a list of keywords. */
const KEYWORDS = 3;

export interface UnsearchedFile {
  path: string;
  reason: string;
}

export function searchableFiles(workspace: Workspace): FileEntry[] {
  const { root, documents, settings: { max_file_bytes, max_index_bytes } } = workspace;
  const files = workspace.list().filter((file) => {
    if (documents.needsConverter(file.path)) return documents.texts.of(file) !== undefined;
    return !isOversized(file, workspace) && !NOT_TEXT.test(file.path);
  });
  const total = files.reduce((sum, file) => sum + Math.min(file.size, max_file_bytes), 0);
  if (total <= max_index_bytes) return files;
  const [size, limit] = [formatBytes(total), formatBytes(max_index_bytes)];
  throw new Failure(`${root} holds ${size} to index, over the limit of ${limit}. ${HOW_TO_NARROW}`);
}

function isOversized({ path, size }: FileEntry, { settings }: Workspace): boolean {
  // A notebook may be full of plots, so its size says little of its text.
  return size > settings.max_file_bytes && !isNotebook(path);
}

/** The files, folders and submodules whose text the index lacks, each with the reason. */
export function unsearchedFiles(data: IndexData, workspace: Workspace): UnsearchedFile[] {
  const { documents } = workspace;
  const searched = new Set(data.paths.filter((_, at) => data.chunkCounts[at] > 0));
  const unread = new Set(data.paths.filter((_, at) => data.fingerprints[at] === UNREAD));
  const files = workspace.lastListed().flatMap((file) => {
    const { path, size } = file;
    if (size <= BYTE_ORDER_MARK_SIZE || searched.has(path)) return [];
    if (documents.needsConverter(path) && !isImage(path)) {
      const isConverted = documents.texts.of(file) !== undefined;
      return { path, reason: isConverted ? "has no text" : "needs ibid index --documents" };
    }
    if (NOT_TEXT.test(path)) return [];
    if (isOversized(file, workspace)) return { path, reason: "over max_file_bytes" };
    try {
      if (unread.has(path) || looksLikeText(path)) workspace.readListed(file);
      return [];
    } catch (error) {
      return omissionsFor(file, error, workspace);
    }
  });
  const unlisted = Object.groupBy(workspace.omissions(), ({ reason }) => reason);
  return [...unlisted[NOT_CHECKED_OUT] ?? [], ...files, ...unlisted.unreadable ?? []];
}

/** Returns the entries to report for a file that gave `error` when it was read. There may be none. */
export function omissionsFor(
  { path, size }: Pick<FileEntry, "path" | "size">,
  error: unknown,
  workspace: Workspace,
): UnsearchedFile[] {
  const because = (reason: string): UnsearchedFile[] => [{ path, reason }];
  if (workspace.documents.needsConverter(path)) return isImage(path) ? [] : because("a document");
  if (NOT_TEXT.test(path) || error instanceof Secret) return [];
  if (!(error instanceof NotText)) {
    return because(size > MAX_READ_BYTES ? "too large" : "unreadable");
  }
  return looksLikeText(path) ? because("not UTF-8 text") : [];
}

/** Whether a file of this name should be text, so that the user is warned if it is not. */
function looksLikeText(path: string): boolean {
  return languageOf(path) !== undefined || OTHER_TEXT.test(path);
}

export function warnOf(unsearched: UnsearchedFile[]): void {
  const named = unsearched.map(({ path, reason }) => `${path} (${reason})`);
  if (named.length > 0) warn(`Not searched: ${someOf(named)}.`);
}

/** Returns a file's text for the index. It is empty if the file has none, and undefined if it cannot be read now. */
export function indexedTextOf(file: FileEntry, workspace: Workspace): string | undefined {
  try {
    const text = workspace.documents.texts.of(file) ?? workspace.readListed(file);
    return withoutEncodedData(text);
  } catch (error) {
    return error instanceof NotText || error instanceof Secret ? "" : undefined;
  }
}

/**
 * Returns the unsearched files that could change a result. Any could, for a few keywords or for a
 * word that the index lacks. For a question, only the files that it names could.
 */
export function mayMatter(
  unsearched: UnsearchedFile[],
  query: Query,
  index: { has(term: string): boolean },
): UnsearchedFile[] {
  const terms = [...query.terms.keys()].filter((term) => query.terms.get(term) === 1);
  if (unsearched.length === 0 || terms.length <= KEYWORDS) return unsearched;
  if (!terms.every((term) => index.has(term))) return unsearched;
  return unsearched.filter(({ path }) => coverage(query, titleOf(path)) > 0);
}
