/** Keeps encoded data out of the index. It has no words, and its pieces would swamp those that are. */

const MIN_RUN = 60;
const MIN_FILE_LENGTH = 30_000;
const IS_ENCODING = Uint8Array.from({ length: 128 }, (_, code) => {
  return Number(/[\w+/=-]/.test(String.fromCharCode(code)));
});

export function withoutEncodedData(text: string): string {
  // A small file is spared unless its middle has no spaces.
  const middle = text.slice(text.length >> 1, (text.length >> 1) + 200);
  if (text.length <= MIN_FILE_LENGTH && middle.includes(" ")) return text;

  const isEncoding = (at: number): boolean => IS_ENCODING[text.charCodeAt(at)] === 1;
  let kept = "";
  let done = 0;
  // Any run that is long enough holds one of these places, so most of the text is never looked at.
  for (let at = MIN_RUN - 1; at < text.length; at += MIN_RUN) {
    if (!isEncoding(at)) continue;
    let start = at;
    while (start > 0 && isEncoding(start - 1)) start--;
    while (at < text.length && isEncoding(at)) at++;
    if (at - start < MIN_RUN || !isData(text.slice(start, at))) continue;
    kept += `${text.slice(done, start)} `;
    done = at;
  }
  return kept + text.slice(done);
}

/** A long path or name is no data, and has few capitals and digits. */
function isData(run: string): boolean {
  return run.replace(/[^A-Z\d]/g, "").length > run.length / 3 && /\d/.test(run);
}
