/** Turns a document into text with the program that the `converters` table names for its ending. */
import script from "./describe_data.py" with { type: "text" };
import { Failure, Unavailable } from "./errors.ts";
import { mayRun, runProgram } from "./programs.ts";
import { holdsPrivateKey } from "./secrets.ts";
import { clip, formatBytes, isImage, splitLines } from "./text.ts";
import type { Workspace } from "./workspace.ts";

const MAX_OUTPUT_LENGTH = 16_000_000;

/** Checked before any program sees the file: tesseract takes other input for a list of files and URLs. */
const IMAGES: Record<string, RegExp> = {
  "image/png": /^89504e47/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^47494638/,
  "image/webp": /^52494646.{8}57454250/,
};
/** Office wraps an encrypted document in its old container. */
const ENCRYPTED_OFFICE = /^d0cf11e0/;

/** An image's media type, going by its first bytes. */
export function imageType(workspace: Workspace, path: string): string {
  const start = workspace.readStart(path).toHex();
  const type = Object.keys(IMAGES).find((type) => IMAGES[type].test(start));
  if (type) return type;
  throw new Failure(`${path} is damaged, or is no PNG, JPEG, GIF or WebP image.`);
}

/** The output of `command` for a file. Each page that it marks with a form feed gets a heading. */
export async function convert(
  workspace: Workspace,
  path: string,
  command: string[],
  part = "",
  signal?: AbortSignal,
): Promise<string[]> {
  const { settings } = workspace;
  const [program] = command;
  // An absolute path cannot be taken for an option.
  const { absolute } = workspace.file(path);
  if (isImage(path)) imageType(workspace, path);
  if (/\.(doc|xls)x$/i.test(path) && ENCRYPTED_OFFICE.test(workspace.readStart(path).toHex())) {
    throw new Failure(`${path} is encrypted, or is in Office's old format. Save a plain copy.`);
  }
  if (part.startsWith("-")) {
    throw new Failure("A part cannot start with a dash. Put a slice in [].");
  }
  const values: Record<string, string> = { file: absolute, part, script };
  const words = command.map((word) =>
    word.replace(/\{(file|part|script)\}/g, (_, key) => values[key])
  );

  const output = { stdout: "", stderr: "" };
  const flood = new AbortController();
  const onOutput = (text: string, stream: keyof typeof output): void => {
    if (output[stream].length < MAX_OUTPUT_LENGTH) output[stream] += text;
    else {flood.abort(
        new Failure(`${path} converts to over ${formatBytes(MAX_OUTPUT_LENGTH)} of text.`),
      );}
  };
  const code = await runProgram(words, {
    cwd: "/", // outside the repository, whose files it must not load
    seconds: settings.converter_seconds,
    settings,
    signal: AbortSignal.any([flood.signal, ...signal ? [signal] : []]),
    onOutput,
  }).catch((error) => {
    throw error instanceof Unavailable
      ? new Unavailable(`Cannot read ${path}. ${cureFor(workspace, program)}`)
      : error;
  });
  if (code === undefined) {
    throw new Failure(
      `${program} took over ${settings.converter_seconds} s on ${path}. Raise converter_seconds.`,
    );
  }
  if (code !== 0) {
    const said = splitLines(output.stderr.trim()).slice(-2).join(" ").replaceAll(absolute, path);
    const message = `Cannot read ${path}: ${clip(said, 400) || `${program} ended with ${code}`}`;
    if (/pip install/.test(said)) throw new Unavailable(message);
    throw new Failure(
      part ? message : `${message.replace(/\.?$/, ".")} It may be damaged or encrypted.`,
    );
  }
  if (holdsPrivateKey(output.stdout)) {
    throw new Failure(`${path} holds a private key: access refused.`);
  }
  const pages = output.stdout.split("\f");
  if (pages.length === 1 || isImage(path)) return splitLines(output.stdout.trimEnd());
  if (!pages.at(-1)!.trim()) pages.pop();
  return pages.flatMap((page, at) => [`# Page ${at + 1}`, ...splitLines(page.trimEnd()), ""]).slice(
    0,
    -1,
  );
}

/** What makes a converter ready, if it is not. */
export function cureFor({ settings }: Workspace, program: string): string {
  const install = `Install ${settings.converter_packages[program] ?? program}`;
  // Deno leaves a program that is not installed out of an --allow-run list.
  return mayRun(program)
    ? `${install}.`
    : `${install} if need be, and run Deno with --allow-run=${program}.`;
}
