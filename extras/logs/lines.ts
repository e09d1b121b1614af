/** What one line of a log says: its level, whether it is an error, and which errors it repeats. */

const LEVELS = "fatal|critical|panic|severe|error|err|warning|warn|info|notice|debug|trace";
/** Other words for a level, and the numbers that pino and bunyan write. */
const SYNONYMS: Record<string, string> = {
  ...{ critical: "fatal", panic: "fatal", severe: "error", err: "error", warning: "warn" },
  ...{ 10: "trace", 20: "debug", 30: "info", 40: "warn", 50: "error", 60: "fatal" },
};
const LEVEL_FIELD = new RegExp(`(?:level|severity)(?:name)?"? ?[=:] ?"?(${LEVELS}|[1-6]0)\\b`, "i");
/** In capitals a level counts anywhere. Else it must be marked, since "error" is a word too. */
const LEVEL_WORD = new RegExp(
  `\\b(${LEVELS.toUpperCase()})\\b|(?i:\\[(${LEVELS})\\b|^[\\d\\s:.,/+TZ[\\]-]*(${LEVELS})[:\\s])`,
);
const EXCEPTION = /(?:Error|Exception)(?: \[\w+\])?(?:: |$)|\bpanic(?::|ked at| serving)/;
const INDENTED_CODE = /^\s+(?:at|raise|except|throw)\b/;

const DATE_WORD =
  /\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)\b */g;
/** Times, counts and IDs differ between repeats of one error. An HTTP status does not. */
const VARYING =
  /\b(?!(?<=(?:status|code|returned|http|with|got|error)\W{1,3})[45]\d\d(?![\w.-]| ?ms))[\w-]*\d[\w-]*/gi;

export function levelOf(line: string): string | undefined {
  const match = LEVEL_FIELD.exec(line) ?? LEVEL_WORD.exec(line);
  const word = match?.slice(1).find(Boolean)?.toLowerCase();
  return word && (SYNONYMS[word] ?? word);
}

export function isError(line: string, level?: string): boolean {
  if (level) return level === "error" || level === "fatal";
  return EXCEPTION.test(line) && !INDENTED_CODE.test(line);
}

/** The same for every repeat of an error. */
export function groupOf(message: string): string {
  return message.replace(DATE_WORD, "").replace(VARYING, "#");
}
