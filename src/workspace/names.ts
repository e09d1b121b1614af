/** Finds and escapes control characters in file names. A line break in one could forge a row about another file. */

const CONTROL_CHARACTERS = /[\p{Cc}\u2028\u2029]/gu;

export function hasControlCharacter(path: string): boolean {
  return path.search(CONTROL_CHARACTERS) >= 0;
}

/** Makes a path fit to show: a line feed becomes `\u000a`. */
export function escapeControlCharacters(path: string): string {
  return path.replace(CONTROL_CHARACTERS, (char) => {
    return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}
