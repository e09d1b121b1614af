/** Refuses new text that would damage a file: copied line numbers, or a placeholder such as `// rest unchanged`. */
import { languageOf } from "../rag/languages.ts";
import { Failure } from "../system/errors.ts";
import { clip, splitLines } from "../system/text.ts";

const GUTTER = /^\s*\d+\|(?: |$)/;

/** The words of a comment, or of a line that opens with an ellipsis or stands in brackets. */
const COMMENT =
  /(?:(?:^|\s|\{)(?:\/\/+|#+|\/\*+|<!--|--|;+|%+|\(\*)|^\s*(?:[*[(<]|"""|(?=\.\.\.\s|…))|^(?=\.\.\.$))(.{0,120})$/;
/** `...rest` is code. */
const ELLIPSIS = /^\W*(?:\.\.\.(?!\w)|…)|(?:\.\.\.|…)\W*$/;
/** A placeholder mentions other code, or says that the code is the same. */
const OTHER_CODE =
  /\b(?:(?:rest|remainder)(?: of (?:the )?\w+(?=\W*$)|(?: of (?:the )?\w+)? (?:is |stays |remains )?(?:unchanged|the same)(?! by))|everything else|(?:remaining|existing|previous|original|other|more|all|of the) (?:\w+ )?(?:code|lines|functions|methods|imports|tests|fields|cases|classes|sections))\b/i;
const IS_SAME =
  /\b(?:unchanged|unmodified|the same|as before|as is|omitted|for brevity|no changes?(?: here| below| above)?|(?:code|content|implementation|logic)(?: goes| continues)? here)\W*$/i;
/** If an edit removes this many lines, a comment that matches just one of the three patterns is a placeholder. */
const MANY_LINES = 3;

/** Only lines that the file does not have yet are judged, so a file that holds such lines can be edited. */
export function checkNewText(path: string, before = "", after: string): void {
  const [oldLines, newLines] = [before, after].map((text) =>
    splitLines(text).map((line) => line.trimEnd())
  );
  const kept = new Set(oldLines);
  const added = [...new Set(newLines).difference(kept)];
  const hasGutter = oldLines.some((line) => GUTTER.test(line));
  const numbered = added.filter((line) => GUTTER.test(line))
    .find((line) => !hasGutter || (/\| +\S/.test(line) && kept.has(line.replace(GUTTER, ""))));
  if (numbered) {
    const cause = `The new text has a line number from read_file: "${clip(numbered, 60)}".`;
    throw new Failure(`${cause} Write the lines as the file has them, with no numbers.`);
  }

  const lost = oldLines.length - newLines.length;
  // A manual may well show such a comment in an example.
  if (!languageOf(path) && lost <= 0) return;
  const onlyAdds = before !== "" && kept.isSubsetOf(new Set(newLines)) && lost <= 0;
  const placeholder = !onlyAdds && added.find((line) => isPlaceholder(line, lost));
  if (placeholder) {
    const cause = `"${
      clip(placeholder.trim(), 80)
    }" seems to stand in for code, which would be lost.`;
    throw new Failure(
      `${cause} Write that code out, or use edit_file on only the lines that change.`,
    );
  }
}

function isPlaceholder(line: string, linesLost: number): boolean {
  const words = line.length < 1000 ? line.match(COMMENT)?.[1] : undefined;
  if (words === undefined) return false;
  const signs = [ELLIPSIS, OTHER_CODE, IS_SAME].filter((sign) => sign.test(words));
  // One pattern is also enough in a very short comment, which can mean nothing else.
  const isShort = linesLost > 0 && words.trim().split(" ").length <= 4 && !ELLIPSIS.test(words);
  return signs.length >= (linesLost >= MANY_LINES || isShort ? 1 : 2);
}
