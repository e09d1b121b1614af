/** Recognises images by their names, and by their first bytes. */
import { Failure } from "../../system/errors.ts";
import type { Boundary } from "../boundary.ts";

/** Checked before any program sees the file: tesseract takes other input for a list of files and URLs. */
const IMAGES: Record<string, RegExp> = {
  "image/png": /^89504e47/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^47494638/,
  "image/webp": /^52494646.{8}57454250/,
};

export function isImage(path: string): boolean {
  return /\.(png|jpe?g|gif|webp)$/i.test(path);
}

/** An image's media type, going by its first bytes. */
export function imageType(workspace: Boundary, path: string): string {
  const start = workspace.readStart(path).toHex();
  const type = Object.keys(IMAGES).find((type) => IMAGES[type].test(start));
  if (type) return type;
  throw new Failure(`${path} is damaged, or is no PNG, JPEG, GIF or WebP image.`);
}
