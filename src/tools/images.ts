/** Shows an image to a model. */
import { Unavailable } from "../system/errors.ts";
import { formatBytes } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { imageType } from "../workspace/documents/images.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ToolOutput } from "./tool.ts";

/** In base64 this is just under the 5 MB that the strictest provider takes. */
const MAX_IMAGE_BYTES = 3_700_000;

/** Returns an image with the words that `reading` finds in it. Those can be cited, and serve a model that cannot see. */
export async function withImage(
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
