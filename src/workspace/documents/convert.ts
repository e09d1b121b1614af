/** Turns a document into text with the program that the `converters` table names for its extension. */
import { keysIn } from "../../settings/keys.ts";
import type { Settings } from "../../settings/shape.ts";
import { Failure, Unavailable } from "../../system/errors.ts";
import { mayRun } from "../../system/permissions.ts";
import { outputOf } from "../../system/programs.ts";
import { clip, count, formatBytes, splitLines } from "../../system/text.ts";
import { warn } from "../../system/warnings.ts";
import type { Boundary } from "../boundary.ts";
import { holdsPrivateKey } from "../secrets.ts";
import script from "./describe_data.py" with { type: "text" };
import { imageType, isImage } from "./images.ts";
import { pagesOf } from "./pdf_layout.ts";

const MAX_OUTPUT_LENGTH = 16_000_000;
/** With this flag, pdftotext prints each word's position, which is many times longer than the text. */
const WORD_POSITIONS = "-bbox-layout";
const MAX_POSITIONS_LENGTH = 200_000_000;
const PROBE = { seconds: 10, limit: MAX_OUTPUT_LENGTH, tooMuch: "It prints too much." };
const PLACEHOLDER = /\{(file|part|script)\}/g;
/** Where a program is in a package of another name. */
const PACKAGES: Record<string, string> = {
  pdftotext: "poppler-utils",
  pdfinfo: "poppler-utils",
  tesseract: "tesseract-ocr",
};

/** Office wraps an encrypted document in its old container. */
const ENCRYPTED_OFFICE = /^d0cf11e0/;
/** Code or a formula, where pandoc escapes nothing, or an escape. `\#` and `\|` keep the layout. */
const CODE_OR_ESCAPE = /^ {4}(?! *(?:-|\d+\.) ).*|`[^`\n]*`|\$[^$\n]+\$|\\([^\w\s#|]|_)/gm;
const NO_TEXT = "[This page has no text. It may be a scan.]";
const NOT_IN_DOCX =
  "[Not shown: any headers, footers, text boxes, charts, or comments on no text.]";

/** The output of `command` for a file. Each page that it marks with a form feed gets a heading. */
export async function convert(
  workspace: Boundary,
  path: string,
  command: string[],
  part = "",
  signal?: AbortSignal,
): Promise<string[]> {
  if (isImage(path)) imageType(workspace, path);
  if (/\.(doc|xls)x$/i.test(path) && ENCRYPTED_OFFICE.test(workspace.readStart(path).toHex())) {
    throw new Failure(`${path} is encrypted, or is in Office's old format. Save a plain copy.`);
  }
  if (part.startsWith("-")) throw new Failure("A part cannot start with -. Put a slice in [].");
  // An absolute path cannot be taken for an option.
  const { absolute } = workspace.file(path);
  const values: Record<string, string> = { file: absolute, part, script };
  const words = command.map((word) => word.replace(PLACEHOLDER, (_, key) => values[key]));

  const { code, stdout: printed, stderr } = await runConverter(
    words,
    path,
    workspace.settings,
    signal,
  );
  if (code !== 0) {
    const said = splitLines(stderr.trim()).slice(-2).join(" ").replaceAll(absolute, path);
    const message = `Cannot read ${path}: ${clip(said, 400) || `${words[0]} ended with ${code}`}`;
    if (said.includes("pip install")) throw new Unavailable(message);
    const guess = part ? "" : " It may be damaged or encrypted.";
    throw new Failure(message.replace(/\.?$/, ".") + guess);
  }
  const stdout = words.includes(WORD_POSITIONS) ? pagesOf(printed).join("\f") + "\f" : printed;
  if (holdsPrivateKey(stdout)) throw new Failure(`${path} holds a private key: access refused.`);
  if (words[0] === "pandoc") {
    const text = stdout.replace(CODE_OR_ESCAPE, (code, escaped) => escaped ?? code);
    return [...splitLines(text.trimEnd()), ...words.includes("--from=docx") ? [NOT_IN_DOCX] : []];
  }
  if (!stdout.includes("\f") || isImage(path)) return splitLines(stdout.trimEnd());
  const pages = stdout.replace(/\f\n*$/, "").split("\f").map((page) => page.trimEnd() || NO_TEXT);
  const blank = pages.filter((page) => page === NO_TEXT).length;
  if (blank > 0) warn(`${path} has no text on ${count(blank, "page")}. A scan needs OCR first.`);
  return splitLines(pages.map((page, at) => `# Page ${at + 1}\n${page}`).join("\n\n"));
}

async function runConverter(
  words: string[],
  path: string,
  settings: Settings,
  signal?: AbortSignal,
): ReturnType<typeof outputOf> {
  const [program] = words;
  const seconds = settings.converter_seconds;
  const limit = words.includes(WORD_POSITIONS) ? MAX_POSITIONS_LENGTH : MAX_OUTPUT_LENGTH;
  const output = await outputOf(words, {
    cwd: "/", // outside the repository, whose files it must not load
    seconds,
    keys: keysIn(settings),
    signal,
    limit,
    tooMuch: `${path} converts to over ${formatBytes(limit)} of text.`,
  }).catch((error) => {
    if (!(error instanceof Unavailable)) throw error;
    throw new Unavailable(`Cannot convert ${path}. ${adviceFor(program)}`);
  });
  if (output.code !== undefined) return output;
  throw new Failure(`${program} took over ${seconds} s on ${path}. Raise converter_seconds.`);
}

interface Readiness {
  extension: string;
  program: string;
  ready: boolean;
  cure: string | null;
}

/** Starts each converter's program once. The bundled script also says which libraries it lacks. */
export function readinessOf(settings: Settings): Promise<Readiness[]> {
  const options = { cwd: "/", keys: keysIn(settings), ...PROBE };
  const probes = new Map<string, ReturnType<typeof outputOf>>();
  const rows = Object.entries(settings.converters).filter(([, command]) => command.length > 0);
  return Promise.all(rows.map(async ([extension, command]) => {
    const [program] = command;
    const at = command.indexOf("{script}");
    const words = at < 0 ? [program, "--version"] : [...command.slice(0, at), script];
    const cure = await probes.getOrInsertComputed(`${words}`, () => outputOf(words, options)).then(
      ({ stdout }) =>
        stdout.match(RegExp(`^\\.${RegExp.escape(extension)} (.*)`, "m"))?.[1] ?? null,
      () => adviceFor(program),
    );
    return { extension, program, ready: cure === null, cure };
  }));
}

/** What makes a converter ready, if it is not. */
function adviceFor(program: string): string {
  const install = `Install ${PACKAGES[program] ?? program}`;
  // Deno leaves a program that is not installed out of an --allow-run list.
  return mayRun(program)
    ? `${install}.`
    : `${install} if need be, and run Deno with --allow-run=${program}.`;
}
