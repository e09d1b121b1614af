/** Brings an index up to date, reading only the files that are new or changed. */
import type { Observer } from "../workspace/document_texts.ts";
import { attempt, Failure } from "../workspace/errors.ts";
import { formatBytes, splitLines } from "../workspace/text.ts";
import { type FileEntry, HOW_TO_NARROW } from "../workspace/walk.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { chunkEnds } from "./chunk.ts";
import { mergeColumns } from "./columns.ts";
import { Embedder } from "./embed.ts";
import { defining, fileTerms } from "./fields.ts";
import { emptyIndex, type IndexData } from "./store.ts";
import { definitionsIn } from "./symbols.ts";

/** Not worth opening. Any other binary file is found out by its first bytes. */
const NOT_TEXT =
  /\.(png|jpe?g|gif|webp|ico|svg|pdf|[7gx]z|zip|tar|jar|mp[34]|wav|woff2?|[ot]tf|wasm|so|dll|exe|[ao]|class|pyc|map)$/i;

export function searchableFiles(workspace: Workspace): FileEntry[] {
  const { root, settings, documents } = workspace;
  const files = workspace.list().filter((file) => {
    if (documents.needsConverter(file.path)) return documents.texts.of(file) !== undefined;
    return file.size <= settings.max_file_bytes && !NOT_TEXT.test(file.path);
  });
  const total = files.reduce((sum, file) => sum + Math.min(file.size, settings.max_file_bytes), 0);
  if (total <= settings.max_index_bytes) return files;
  const [size, limit] = [total, settings.max_index_bytes].map(formatBytes);
  throw new Failure(`${root} holds ${size} to index, over the limit of ${limit}. ${HOW_TO_NARROW}`);
}

/** Returns `old` itself if nothing has changed. */
export function updateIndex(
  old: IndexData,
  workspace: Workspace,
  { progress }: Observer,
): IndexData {
  const unread = new Map(searchableFiles(workspace).map((file) => [file.path, file]));
  const isKept = old.paths.map((path, file) => {
    const isUnchanged = unread.get(path)?.stamp === old.stamps[file];
    if (isUnchanged) unread.delete(path);
    return isUnchanged;
  });
  if (unread.size === 0 && isKept.every(Boolean)) return old;

  const { data, renumbered } = keepOnly(old, isKept);
  const embedder = new Embedder();
  [...unread.values()].forEach((file, done) => {
    progress?.(done, unread.size);
    const text = workspace.documents.texts.of(file) ?? attempt(() => workspace.readListed(file));
    addFile(data, embedder, file, text ?? "");
  });
  data.columns = mergeColumns(old.columns, renumbered, embedder.sorted());
  return data;
}

function keepOnly(old: IndexData, isKept: boolean[]): { data: IndexData; renumbered: Int32Array } {
  const data = emptyIndex();
  const renumbered = new Int32Array(old.ends.length).fill(-1);
  let first = 0;
  old.chunkCounts.forEach((count, file) => {
    if (isKept[file]) {
      data.paths.push(old.paths[file]);
      data.stamps.push(old.stamps[file]);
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
  data.stamps.push(file.stamp);
  data.chunkCounts.push(ends.length);
  if (ends.length === 0) return;

  const symbols = [...new Set(definitions.map(({ name }) => name))];
  for (const term of fileTerms(file.path, symbols)) embedder.addTerm(data.ends.length, term);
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
