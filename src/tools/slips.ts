/** Refuses new text that shows a slip of the model's, by which an edit would destroy something. */
import { languageOf } from "../rag/languages.ts";
import { MASK } from "../system/credentials.ts";
import { Failure } from "../system/errors.ts";
import { clip, splitLines } from "../system/text.ts";

const GUTTER = /^\s*\d+\|(?: |$)/;
/** In `keys[secret]`, the brackets are code. */
const LONE_MASK = new RegExp(`(?<![\\w)\\]])${RegExp.escape(MASK)}`, "g");

/** The words of a comment, or of a line that opens with an ellipsis or stands in brackets. */
const COMMENT =
  /(?:(?:^|\s|\{)(?:\/\/+|#+|\/\*+|<!--|--|;+|%+|\(\*)|^\s*(?:[*[(<]|"""|(?=\.\.\.\s|…)))(.{0,120})$/;
const ELLIPSIS = /^\W*(?:\.\.\.|…)|(?:\.\.\.|…)\W*$/;
/** A stand-in speaks of other code. Unless it trails off, it also ends by saying that it is the same. */
const OTHER_CODE =
  /\b(?:rest|remainder|remaining|existing|previous|original|everything else|(?:other|more|all) (?:\w+ )?(?:code|lines|functions|methods|imports|tests|fields|cases|classes))\b/i;
const IS_SAME =
  /\b(?:unchanged|unmodified|the same|as before|as is|omitted|for brevity|(?:code|content|implementation|logic)(?: goes| continues)? here)\W*$/i;
const ONLY_SAME =
  /^\W*(?:\w+ )?(?:unchanged|same as before|no changes?(?: here| below| above)?|omitted for brevity)\W*$/i;
/** Whatever its words or their language, a comment that trails off is a stand-in if this many lines go. */
const MANY_LINES = 3;

/** Only lines that the file does not have yet are judged, so a file that holds such lines can be edited. */
export function checkForSlips(path: string, before = "", after: string): void {
  const masksIn = (text: string): number => text.match(LONE_MASK)?.length ?? 0;
  if (masksIn(after) > masksIn(before)) {
    const advice = "Leave that line as it is, and use edit_file on the text around it.";
    throw new Failure(`The new text has ${MASK}, which stands for a credential. ${advice}`);
  }

  const [oldLines, newLines] = [before, after].map((text) =>
    splitLines(text).map((line) => line.trimEnd())
  );
  const added = [...new Set(newLines).difference(new Set(oldLines))];
  const numbered = added.find((line) => GUTTER.test(line));
  if (numbered && !oldLines.some((line) => GUTTER.test(line))) {
    const cause = `The new text has a line number from read_file: "${clip(numbered, 60)}".`;
    throw new Failure(`${cause} Write the lines as the file has them, with no numbers.`);
  }

  const lost = oldLines.length - newLines.length;
  // A manual may well show such a comment in an example.
  if (!languageOf(path) && lost <= 0) return;
  const standIn = added.find((line) => standsInForCode(line, lost));
  if (standIn) {
    const cause = `"${clip(standIn.trim(), 80)}" seems to stand in for code, which would be lost.`;
    throw new Failure(
      `${cause} Write that code out, or use edit_file on only the lines that change.`,
    );
  }
}

function standsInForCode(line: string, linesLost: number): boolean {
  const words = line.length < 1000 ? line.match(COMMENT)?.[1] : undefined;
  if (words === undefined) return false;
  if (ELLIPSIS.test(words) && (linesLost >= MANY_LINES || OTHER_CODE.test(words))) return true;
  if (OTHER_CODE.test(words) && IS_SAME.test(words)) return true;
  return linesLost > 0 &&
    (ONLY_SAME.test(words) || /^\W*(?:the )?rest of (?:the )?\w+\W*$/i.test(words));
}
