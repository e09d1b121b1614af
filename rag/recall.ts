/** The repository's search, over a few texts that are not files. */
import { mergeColumns } from "./columns.ts";
import { Embedder } from "./embed.ts";
import { parseQuery } from "./query.ts";
import { Ranker } from "./rank.ts";
import { emptyIndex } from "./store.ts";

/** The texts that best fit `question`, best first. */
export function recall(question: string, texts: string[], limit: number): string[] {
  if (texts.length === 0) return [];
  const [data, embedder] = [emptyIndex(), new Embedder()];
  texts.forEach((text, at) => {
    data.paths.push(`${at}`);
    data.chunkCounts.push(1);
    data.ends.push(1);
    data.lengths.push(embedder.addText(at, text, 0, text.length));
  });
  data.columns = mergeColumns(data.columns, new Int32Array(), embedder.sorted());
  return new Ranker(data).rank(parseQuery(question), limit).map(({ path }) => texts[Number(path)]);
}
