/** Masks the credentials in text that is about to leave, and tells the user once where they were. */
import { MASK, masked } from "./credentials.ts";
import { linesShownIn } from "./excerpts.ts";
import { someOf } from "./text.ts";
import { warn } from "./warnings.ts";

export class Masking {
  readonly #told = new Set<string>();

  /** `isOn` is the setting `mask_secrets`. */
  constructor(readonly isOn: boolean) {}

  /** Each text's `source` names it for the user, unless it shows lines of files. */
  apply(texts: { text: string; source: string }[]): string[] {
    const results = texts.map(({ text }) => this.isOn ? masked(text) : text);
    const places = texts.flatMap(({ text, source }, at) => {
      if (results[at] === text) return [];
      const lines = [...linesShownIn(text)].filter((line) => masked(line.text) !== line.text);
      return lines.length > 0 ? lines.map(({ path }) => path) : [source];
    });
    const untold = [...new Set(places).difference(this.#told)];
    for (const place of untold) this.#told.add(place);
    if (untold.length > 0) {
      warn(`Credentials were sent as ${MASK}. They are in ${someOf(untold, 10)}.`);
    }
    return results;
  }
}
