/** The tools that show code, `search_code` and `read_file`. Each says what it leaves out. */
import { Unavailable } from "../system/errors.ts";
import { formatExcerpt } from "../system/excerpts.ts";
import { MAX_RESULT_LINES, truncated } from "../system/limits.ts";
import { formatBytes } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { imageType, isImage } from "../workspace/documents/images.ts";
import type { ReadRequest } from "../workspace/pages.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Tool, ToolOutput } from "./tool.ts";

const SEARCH_LINES = 100;
const MAX_HITS = 20;
/** In base64 this is just under the 5 MB that the strictest provider takes. */
const MAX_IMAGE_BYTES = 3_700_000;

export const searchCode: Tool<{ query: string; limit?: number }> = {
  name: "search_code",
  description: "Find the code that best fits some keywords or a symbol's name.",
  parameters: { query: { type: "string" }, limit: { type: "integer", optional: true } },
  async run({ query, limit }, { index, signal }): Promise<string> {
    if (limit && limit > MAX_HITS) warn(`A search gives at most ${MAX_HITS} hits.`);
    const limits = limit ? { limit: Math.min(limit, MAX_HITS) } : { budget: SEARCH_LINES };
    const hits = await index.search(query, { ...limits, signal });
    if (hits.length === 0) return "Nothing matches. Try other words, or another tool.";
    const rest = (left: number): string =>
      `${left} more hits do not fit. Use a more specific query.`;
    return truncated(hits.map(formatExcerpt), rest).join("\n");
  },
};

export const readFile: Tool<ReadRequest> = {
  name: "read_file",
  description: `Read ${MAX_RESULT_LINES} numbered lines of code, a document, an image or data. ` +
    "part picks pages, a sheet or a variable[slice].",
  parameters: {
    path: { type: "string" },
    start_line: { type: "integer", optional: true },
    end_line: { type: "integer", optional: true },
    part: { type: "string", optional: true },
  },
  async run(args, { index: { workspace }, signal }): Promise<ToolOutput> {
    const { path } = workspace.file(args.path);
    const reading = workspace.documents.read({ ...args, path }, { signal })
      .then(({ excerpts, notes }) => [...excerpts.map(formatExcerpt), ...notes].join("\n"));
    return isImage(path) ? await readImage(workspace, path, reading) : { text: await reading };
  },
};

/** An image, with the words in it. Those are for a model that cannot see, and for citing. */
async function readImage(
  workspace: Workspace,
  path: string,
  reading: Promise<string>,
): Promise<ToolOutput> {
  const words = await reading.catch((error) => {
    if (error instanceof Unavailable) return error.message;
    throw error;
  });
  const { size } = workspace.file(path).info;
  const type = imageType(workspace, path);
  const text = `${path} is an image of ${formatBytes(size)}. The text in it:\n${words}`;
  if (size <= MAX_IMAGE_BYTES) {
    return { text, image: { type, base64: workspace.readBytes({ path, size }).toBase64() } };
  }
  warn(`${path} is too large to show to the model, which gets only the text in it.`);
  return { text };
}
