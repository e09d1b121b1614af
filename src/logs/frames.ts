/** Finds stack frames in a log, and the files of this repository that they mean. */
import { matchesOf } from "./lines.ts";

/** Python's `File "a.py", line 3`, Java's `at a.B.run(B.java:3)`, and `a.js:3` for the rest. */
const PYTHON_FRAME = /File \\?"([^"]+?)\\?", line (\d+)/g;
const JAVA_FRAME =
  /(?:at |\/)((?:[a-z_]\w*\.)*)[\w$]+\.[\w$<>-]+\((\w+\.(?:java|kt|scala)):(\d+)\)/g;
/** A folder may have parentheses, as in `(shop)/page.tsx`. .NET writes `:line 3`, and PHP `(3)`. */
const OTHER_FRAME =
  /(?<=^|[\s("'=])((?:[^\s()"'=]|(?<![\w)])\([\w.-]+\))+\.(?:[cm]?[jt]sx?|vue|go|rs|py|rb|php|cs|c|cc|cpp))(?::|:line |(?<=php)\()(\d+)/g;
const SOURCE_FILE = /\.(?:[cm]?[jt]sx?|vue|go|rs|py|rb|php|cs|c|cc|cpp|java|kt|scala)[:(]/;

/** Matches the folders of dependencies, so that their `utils.py` is not taken for this repository's. */
const LIBRARY =
  /^.*(?:(?:site|dist)-packages|node_modules|\/lib\/python[\d.]*|\/pkg\/mod|\/vendor|\/go[^/]*\/(?:[^/]+\/){0,2}src(?!\/\w+\.)|\/rustc\/\w+|\/registry\/src)\/|^node:/;

/** JVM frames name the full package, so the whole path must match. */
const IN_PACKAGE = /\.(java|kt|scala)$/;

export const MAX_LINE_READ = 8000;
const FRAMES_AT_EACH_END = 4;

export interface Frame {
  path: string;
  line: number;
}

export function framesIn(line: string): Frame[] {
  const frames: Frame[] = [];
  const add = (path: string, number: string): number => frames.push({ path, line: Number(number) });
  // Most lines have no frame, and this test is far quicker than the patterns.
  if (!line.includes(", line ") && !(line.includes(".") && SOURCE_FILE.test(line))) return frames;
  for (const [, path, number] of matchesOf(PYTHON_FRAME, line)) add(path, number);
  for (const [, folders, name, number] of matchesOf(JAVA_FRAME, line)) {
    add(folders.replaceAll(".", "/") + name, number);
  }
  for (const [, path, number] of matchesOf(OTHER_FRAME, line)) add(path, number);
  return frames;
}

/** Maps a frame to the file whose path has the longest matching end, since the log may come from another machine. */
export function frameResolver(paths: string[]): (framePath: string) => string | undefined {
  const byName = Map.groupBy(paths.map((path) => path.split("/").reverse()), ([name]) => name);
  return (framePath) => {
    const written = framePath.replace(/\\+/g, "/");
    if (!byName.has(written.slice(written.lastIndexOf("/") + 1))) return undefined;
    const own = written.replace(LIBRARY, "").replace(/^\.\//, "");
    const names = own.split("/").reverse();
    const fitting = (byName.get(names[0]) ?? []).flatMap((candidate) => {
      let shared = 1;
      while (shared < names.length && names[shared] === candidate[shared]) shared++;
      const isAllOfFrame = shared === names.length;
      const isAllOfOurs = shared === candidate.length;
      const fits = LIBRARY.test(written) || IN_PACKAGE.test(written)
        ? isAllOfFrame && (shared > 1 || own === written)
        : isAllOfFrame || isAllOfOurs || shared > 1;
      return fits
        ? { path: candidate.toReversed().join("/"), score: 2 * shared + Number(isAllOfOurs) }
        : [];
    }).sort((a, b) => b.score - a.score);
    return fitting[0]?.score === fitting[1]?.score ? undefined : fitting[0].path;
  };
}

/** Returns the frames of a traceback that are in one of `paths`, only the first and last few. */
export function mainFramesIn(text: string, paths: string[]): Set<Frame> {
  const resolve = frameResolver(paths);
  const byPlace = new Map<string, Frame>();
  const lines = text.split(/[\r\n]/).map((line) => line.slice(0, MAX_LINE_READ));
  for (const frame of lines.flatMap(framesIn)) {
    const path = resolve(frame.path);
    if (path) byPlace.set(`${path}:${frame.line}`, { path, line: frame.line });
  }
  const frames = [...byPlace.values()];
  return new Set([...frames.slice(0, FRAMES_AT_EACH_END), ...frames.slice(-FRAMES_AT_EACH_END)]);
}
