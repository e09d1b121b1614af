import { Unavailable } from "../workspace/errors.ts";
import { formatBytes, isImage } from "../workspace/text.ts";
import type { ReadRequest } from "./content.ts";
import { formatExcerpt, MAX_RESULT_LINES } from "./format.ts";
import type { Tool, ToolOutput } from "./tool.ts";
import { readWindow } from "./window.ts";

/** In base64 this is just under the 5 MB that the strictest provider takes. */
const MAX_IMAGE_BYTES = 3_700_000;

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
    const { path, info: { size } } = workspace.file(args.path);
    const reading = readWindow(workspace, { ...args, path }, { signal })
      .then(({ excerpts, notes }) => [...excerpts.map(formatExcerpt), ...notes].join("\n"));
    if (!isImage(path)) return { text: await reading };

    // The words in it are for a model that cannot see, and for citing.
    const words = await reading.catch((error) => {
      if (error instanceof Unavailable) return error.message;
      throw error;
    });
    const type = (await import("../workspace/convert.ts")).imageType(workspace, path);
    const text = `${path} is an image of ${formatBytes(size)}. The text in it:\n${words}`;
    if (size > MAX_IMAGE_BYTES) return { text: `${text}\n[The image is too large to show.]` };
    return { text, image: { type, base64: workspace.readBytes({ path, size }).toBase64() } };
  },
};
