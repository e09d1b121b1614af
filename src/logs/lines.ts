/** What one line of a log says: its level, its message, and which messages it repeats. */
import { attempt } from "../system/errors.ts";

/** Each level's words, its letters, and the numbers that pino and bunyan write. */
const SPELLINGS = {
  fatal: "fatal critical crit panic dpanic emergency emerg alert ftl fata f 60",
  error: "error err severe fail erro eror e 50",
  warn: "warning warn wrn w 40",
  notice: "notice note",
  info: "information info inf i 30",
  debug: "debug dbg dbug debu fine d 20",
  trace: "trace verbose trce trc vrb finer finest v 10",
};
const LEVELS = new Map(
  Object.entries(SPELLINGS).flatMap(([level, all]) => all.split(" ").map((one) => [one, level])),
);
const SYSLOG_LEVELS = ["fatal", "fatal", "fatal", "error", "warn", "notice", "info", "debug"];
const WORDS = [...LEVELS.keys()].filter((spelling) => spelling.length > 2).join("|");
/** Listing the three usual cases is quicker than ignoring case. */
const CASES = [WORDS, WORDS.toUpperCase(), WORDS.replace(/\b\w/g, (first) => first.toUpperCase())]
  .join("|");

/** One pattern from the rows of a table. In a row, LEVEL stands for a level's word. */
function anyOf(rows: RegExp[]): string {
  return rows.map(({ source }) => source).join("|").replaceAll("LEVEL", `(?:${CASES})`);
}

/** What a collector puts before each line of a program. */
const PREFIXES = [
  /(?:\w{3} [ \d]\d |\d{4}-\d\d-\d\dT)\d[\d:.+-]+ (?!LEVEL )\S+ \S+: /, // syslog and journalctl
  /[\d-]{10}T[\d:.Z+-]+ std(?:out|err) [FP] /, // containerd and CRI-O
  /[\d-]{10}T[\d:]{8}\.\d{7,9}Z /, // --timestamps, and GitHub Actions
  /\[pod\/\S+\] /, // kubectl --prefix
  /[a-z][\w.-]* +\| (?<!^LEVEL +\| )/, // Docker Compose
];
const PREFIX = new RegExp(`(?:${anyOf(PREFIXES)})+|`, "y");
const DOCKER_JSON = /^\{"log":("(?:[^"\\]|\\.)*")/;

/** What stands before and after a level at the start of a line. */
const OPENINGS = [
  /[\d\t :.,/+Z[\]-]*(?=[a-zA-Z])(?:T\d[\d\t :.,+Z[\]-]*)?(?=LEVEL[:\s[\]])/, // first, or after the time
  /npm (?=LEVEL )/,
  /(?=[FEWI]\d{4} \d\d:)/, // glog and klog
  /(?:\d[\d:. -]+)?(?=[FEWIDV]\/\S)/, // logcat
  /\d[\d:.TZ+ -]{17,}(?<= )(?=[FEWIDV] )/, // logcat with threads, and MongoDB
  /\[(?=[FEWID] \d)/, // Tornado and Jupyter
];
const OPENING = new RegExp(anyOf(OPENINGS), "y");
/** Later in a line, a level counts if it is in capitals. Joining this with the next pattern doubles the time. */
const CAPITALS = new RegExp(`\\b(?:${WORDS.toUpperCase()})\\b`);
/** Otherwise a level needs a mark such as brackets, since "error" is also an ordinary word. */
const MARKS = [
  /[[<|](?:[a-z_]*:| )?LEVEL(?= *[\]>|]|[:,] | +\w+\])/, // [error], [core:error], <Error>, |Error|
  /[:\]] LEVEL(?=:|\[\w+\]:| [A-Z]+\d+:)/, // after a program's name or a compiler's place
  /\] PHP LEVEL(?=:| error:)/,
  /\.(?<= (?:kern|user|daemon|auth|authpriv|cron|local\d)\.)LEVEL(?= )/, // a syslog facility
];
const MARK = new RegExp(anyOf(MARKS));
const WORD = /[a-z]+/iy;
const FIELD = new RegExp(
  `(?:level|severity|lvl|"@l|"s(?="))(?:_?name|_?text)?\\\\?"? ?(?::|=(?!.*"level" ?:)) ?\\\\?"?` +
    `(${WORDS}|[1-6]0|(?<=")[fewid](?="))\\b`,
  "i",
);
const PRIORITY = /^(?:<(\d{1,3})>|\{.*"PRIORITY" ?: ?"([0-7])")/;
const MESSAGE_FIELD =
  /(?<=[\s{,"])(?:msg|message|@mt?|@x|event|body|textPayload|err|error)(?:" ?: ?|=)(?:"((?:[^"\\]|\\.)*)|([^\s"{]\S*))/gi;
/** The doubled backslash in `C:\\new` starts no new line. */
const ESCAPED_NEWLINE = /(?<!\\)\\n/;

const EXCEPTION = /(?:Error|Exception)(?: \[\w+\])?(?:: |$)|\bpanic(?::|ked at| serving)/;
const INDENTED_CODE = /^\s+(?:at|raise|except|throw)\b/;
const FAILURE =
  /\b(?:fail|error|fatal|denied|refused|cannot|can't|could ?n[o']t|unable|invalid|timed out|crash|abort|killed|segfault|out of memory)/i;

/** Dates, counts and IDs differ between repeats of one error. An HTTP status does not. */
const STATUS = "(?i:status|code|returned|http|with|got|error)\\W{1,3}[45]\\d\\d";
const NUMBER = `[a-zA-Z_]*\\d(?!\\d\\d(?![\\w.-]| ?ms)(?<=${STATUS}))[\\w.:-]*`;
const DAY = "(?:[MTWFS][a-u]{2} )?(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec) +\\d+";
const VARYING = new RegExp(`\\b(?:${NUMBER}|${DAY})`, "g");

export interface Entry {
  /** The line as the program wrote it, without what a collector added. */
  body: string;
  level?: string;
  /** Where the level stands in `body`, unless it is a field. */
  start?: number;
}

/** Where a sticky pattern's match ends, or -1. This runs on every line, and allocates nothing. */
function endOf(pattern: RegExp, text: string, from = 0): number {
  pattern.lastIndex = from;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

/** As `matchAll`, which is slow because it copies the pattern each time. */
export function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches = [];
  for (let match; (match = pattern.exec(text));) matches.push(match);
  return matches;
}

export function entryOf(line: string): Entry {
  const wrapped = line[0] === "{" && DOCKER_JSON.exec(line);
  const inner: string | undefined = wrapped ? attempt(() => JSON.parse(wrapped[1])) : undefined;
  // The most usual starts of a line, JSON and a date with a space, are ruled out first for speed.
  const isBare = line[0] === "{" || (line[0] === "2" && line[10] === " ");
  const body = inner?.trimEnd() ?? (isBare ? line : line.slice(endOf(PREFIX, line)));
  const start = body[0] === "{" ? -1 : endOf(OPENING, body);
  if (start >= 0) {
    return { body, start, level: levelOf(body.slice(start, endOf(WORD, body, start))) };
  }
  // A level in capitals may be part of a message, so a field outranks it.
  const field = FIELD.exec(body);
  if (field) return { body, level: levelOf(field[1]) };
  const priority = (body[0] === "<" || body[0] === "{") && PRIORITY.exec(body);
  if (priority) return { body, level: SYSLOG_LEVELS[Number(priority[1] ?? priority[2]) % 8] };
  // Serilog's compact form leaves out its usual level.
  if (body.startsWith('{"@t"')) return { body, level: "info" };
  const capitals = CAPITALS.exec(body);
  const marked = MARK.exec(body);
  const mark = marked && marked.index < (capitals?.index ?? Infinity) ? marked : capitals;
  if (!mark) return { body };
  const level = levelOf(mark === marked ? mark[0].replace(/^.*\W/, "") : mark[0]);
  return { body, level, start: body[0] === "{" ? undefined : mark.index };
}

/** Remembers the last level, since most lines repeat it and a comparison is quicker than a lookup. */
let last: { word?: string; level?: string } = {};

function levelOf(word: string): string | undefined {
  if (word !== last.word) last = { word, level: LEVELS.get(word.toLowerCase()) };
  return last.level;
}

export function isError({ body, level }: Entry): boolean {
  if (level) return level === "error" || level === "fatal";
  return EXCEPTION.test(body) && !INDENTED_CODE.test(body);
}

export function soundsLikeFailure({ body }: Entry): boolean {
  return FAILURE.test(body);
}

/** The first lines of the fields that hold a message or an error, or else the text from the level on. */
export function messageIn({ body, start }: Entry): string {
  if (start !== undefined) return body.slice(start);
  if (!body.includes('":') && !(body.includes("=") && /msg=|^\w+=/.test(body))) return body;
  const values = matchesOf(MESSAGE_FIELD, body).map(([, quoted, bare]) => quoted ?? bare);
  return values.map((value) => value.split(ESCAPED_NEWLINE, 1)[0]).join(": ") || body;
}

/** Returns a key that is the same for every repeat of a message. */
export function groupOf(message: string): string {
  return message.replace(VARYING, "#");
}
