/**
 * Scores the citation check on public texts that cite their own repository by line.
 *
 *     deno run -A bench/texts.ts TREES
 *
 * `texts.json` names each text, and has the place and the label of its citations. TREES has two checkouts
 * for each, named `OWNER+NAME-COMMIT` with ten digits of the commit: the text's, and the code's.
 */
import { checkCitations } from "../agent.ts";
import { openIndex } from "../rag.ts";
import { hasFailed, isSupported, type Reference, type Span } from "../src/citations/references.ts";
import { onWarning } from "../src/system/warnings.ts";
import texts from "./texts.json" with { type: "json" };

const RANGE = /(?<=:)\d+(?:-\d+)?$/;
const SHIFTS = [-80, -55, -30, 30, 55, 80];

const treeOf = ({ repo, commit }: { repo: string; commit: string }): string =>
  `${Deno.args[0]}/${repo.replace("/", "+")}-${commit.slice(0, 10)}`;

const scores: [string, boolean][] = [];
for (const one of texts) {
  const index = openIndex(treeOf(one));
  const text = Deno.readTextFileSync(`${treeOf(one.text)}/${one.text.path}`).replaceAll(
    "\r\n",
    "\n",
  );
  const referencesAt = async (text: string, [start, end]: Span): Promise<Reference[]> => {
    const { references } = await onWarning(() => {}, () => checkCitations(text, { index }));
    return references.filter(({ spans }) => spans.some(([from, to]) => from < end && start < to));
  };
  const areSupported = (found: Reference[]): boolean =>
    found.length > 0 && found.every(isSupported);

  for (const { span: [start, end], path } of one.citations.filter(({ is_true }) => is_true)) {
    const found = await referencesAt(text, [start, end]);
    scores.push(["true: not failed", !found.some(hasFailed)], [
      "true: supported",
      areSupported(found),
    ]);

    const written = text.slice(start, end);
    const [first, last = first] = written.match(RANGE)?.[0].split("-").map(Number) ?? [];
    const { length } = await index.workspace.readLines(path);
    const shifts = SHIFTS.filter((by) =>
      Math.abs(by) > last - first && first + by >= 1 && last + by <= length
    );
    if (shifts.length === 0) continue;
    const by = shifts[start % shifts.length];
    const shifted = written.replace(RANGE, `${first + by}-${last + by}`);
    const moved = await referencesAt(text.slice(0, start) + shifted + text.slice(end), [
      start,
      start + shifted.length,
    ]);
    scores.push(["shifted: not supported", !areSupported(moved)], [
      "shifted: failed",
      moved.some(hasFailed),
    ]);
  }
}
for (const [name, group] of Map.groupBy(scores, ([name]) => name)) {
  const share = group.filter(([, passed]) => passed).length / group.length;
  console.log(`${name.padEnd(22)}${share.toFixed(2)} of ${group.length}`);
}
