/** Keeps encoded data, such as base64, out of the index, where its pieces would outnumber real words. */

const MIN_RUN = 60;
const MIN_FILE_LENGTH = 30_000;
const IS_ENCODING = Uint8Array.from({ length: 128 }, (_, code) => {
  return Number(/[\w+/=-]/.test(String.fromCharCode(code)));
});

export function withoutEncodedData(text: string): string {
  // Skip a small file, unless its middle has no spaces.
  const middle = text.slice(text.length >> 1, (text.length >> 1) + 200);
  if (text.length <= MIN_FILE_LENGTH && middle.includes(" ")) return text;

  const isEncoding = (at: number): boolean => IS_ENCODING[text.charCodeAt(at)] === 1;
  let kept = "";
  let done = 0;
  // Test only evenly spaced offsets. Every run that is long enough contains one of them.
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

/** Tells encoded data from a long path or name, which has few capitals and digits. */
function isData(run: string): boolean {
  return run.replace(/[^A-Z\d]/g, "").length > run.length / 3 && /\d/.test(run);
}
