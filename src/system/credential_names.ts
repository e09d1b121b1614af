/** Finds the values that stand under a name such as `password`, and tells them from code. */
import type { Span } from "./credential_blocks.ts";

/** Only a name's last word counts, so `db_password` holds a credential and `password_field` does not. */
const NAME_END =
  /(pass(?:word|wd|phrase)?|pwd?|psk|secret|token|key|auth(?:orization)?|credentials?|salt)(?:[_-]?(?:base|value|data|prod|staging|dev|\d\d?))?(?![\w-])/gi;
/** Names under which even a plain word is a credential. */
const SURE_NAME =
  /(?:password|passwd|passphrase|secret|(?:_|require|store|key|db|ssh)pass|(?:\b|_)(?:pwd?|psk)|(?:api|secret|encryption|signing|master)_?key|(?:api|auth|access|bot)_?token|masterauth|(?:bind|root)pw)$/;
/** Names that have other uses too, so the value must look random. */
const OTHER_NAME = /(?:token|(?:\b|_)pass|key|auth|authorization|credentials?|salt)$/;
const HARMLESS_NAME =
  /(?:^|_)(?:pub|public|host|cache|sort|primary|partition|object|idempotency|web_?socket|page|next|existing|proxy(?=_pass$))_?(?:key|token|secret|pass)$/;

/** What stands between a name and a value that needs no quotes. */
const BEFORE_ANY_VALUE = new RegExp(
  anyOf({
    "name: above value:": /["']?(?:,|,?\s[\s+-]{0,40})["']?(?:value|Value)["']? ?[:=] ?/,
    "an XML element":
      /(?:["']| \w+="\w*"|<\/key)?>(?:\s*<(?:value|string)>|<!\[CDATA\[)?(?=[^<\r\n]+<\/)/,
    "a YAML block": /: [|>]-?\r?\n[+-]? +/,
    "a shell's default": /:(?<=\$\{[\w.]{1,60}:)[-=]?/,
    "an assignment, but not grep's line number":
      /(?:\\*["'])?[ \t]*(?:[?:]?=|:)(?![=:>~]|(?<=:)\d+:)[ \t]*/,
    "a flag or a directive":
      / (?<=(?:[\s"']--?|\b(?:ENV|setenv) )[\w.-]{1,60} ) *| (?<=^[ \t#+-]*[\w-]+ ) *(?=\S+$)/,
    "netrc": / (?<=\blogin \S+ password ) */,
  }),
  "ym",
);

/** What stands between a name and a value in quotes. */
const BEFORE_LITERAL = new RegExp(
  `(?:${
    anyOf({
      "an assignment or a comparison":
        /(?:\\*["'])?\]?[ \t]*(?:=>|<-|(?:\|\||[?:])?=|:|[!=]==?)\s*/,
      "a typed declaration":
        /(?:\??: ?[\w&'<>[\]|?. ]{1,30}| +\w+ |\[\d*\] ?| \{ get; \w+; \} )= */,
      "a key and a value":
        /["'](?<=(?:(?:[Dd]efine|[Ee]nv|[Gg]et|[Ss]et|[Pp]ut|[Aa]dd|[Ff]etch|config|option|[Hh]eader)\w{0,20}\( ?["']|["']--)[\w.:-]{1,60}["']), *(?:default ?= ?)?/,
      "a default beside a lookup":
        /(?:["']?[)\]])?(?: (?:\|\||\?\?|\?:|or) |\.(?:unwrap_or\w*|orElse)\((?:\|_?\| )?|(?<=\)) \{ )/,
      "a setter":
        /\((?<=(?:\b(?:[Ss]et|[Ww]ith)\w{1,40}|\.(?:password|secret|token|api_?[kK]ey))\() ?/,
      "a Terraform variable": /" \{[^{}]*?\bdefault *= */,
      "SQL and directives":
        /[ \t](?<=(?:PASSWORD|\b(?:with|#?define|login|encrypted) \w+|^[ \t+-]*\w+)[ \t])[ \t]*/,
    })
  })(?:${
    /\[\]byte\(|String::from\(|Secret\w*\(|ConvertTo-SecureString |[brLN@]/.source
  })?(?=\\\\*["'\`])`,
  "ym",
);

/** A quote before a space, a comma or a `+` ends a string, as in `"token: " + token`. */
const QUOTED =
  /^("""|\\*["'`])(?![\s,;)]|\\*["'`]|\+[\w.]*[+( ])((?:\\.|[^\\\r\n])+?)(?:\1(?!\w)|$)/;

/** Placeholders that are written in place of a credential. */
export const STAND_IN = new RegExp(anyOf({
  "a variable":
    /^\\?\$(?:[A-Z_][A-Z\d_]*|[a-z_]+(?:[A-Z][a-z]+)*\d?|\d)(?![\w!#$%*@])|^[%@]\w+[%@]$/,
  "a template": /^[$#%]?\{|^\$\(|^<|\{\{|[$#]\{\w|\{\w*\}|^%\(\w+\)|%[sv]$|^__\w+__$|^\[\w+\]$/,
  "a placeholder": /^(?:[Yy]our|YOUR)|xxxx|XXXX|\*{3}|\.{3}|…|^\W*$|^.{1,2}$|^(?:\\[nrt])+$/,
  "a path or a URL":
    /^(?:~|\.\.?)\/|^\/[a-z_.-]+(?:\/|$)|^[A-Z]:\\|^\w+:\/\/|^arn:|\.(?:pem|key|json|txt|ya?ml|p12|html)$/,
  "a version": /^[~^>=v]*\d+\.\d+\.\d/,
  "a regular expression": /\\[dswS]|\[\^|a-z|\.[*+]\)/,
}));

/** Words that show a value to be a name, a type, a label or a keyword. */
const CODE_WORD =
  /(?:^|_)(?:pass(?:word|wd|wort|phrase)?|pwd?|secret|token|(?:api)?key|auth|cred(?:ential)?|str|string|text|byte|bool|boolean|int|number|any|unknown|char|varchar|value|field|type|input|hash|hashed|name|env|config|none|null|nil|undefined|true|false|yes|off|required|optional|redacted|hidden|here|todo|array|buffer|data|ref|schema|source|provider|request|response|result)s?(?:_|$)/;
/** Names of algorithms and encodings, whose digits are not random. */
const ALGORITHM =
  /(?:^|_)(?:(?:ed|x)(?:25519|509)|(?:sha|aes|rsa|secp|base|utf|uint|oauth|argon)\d+(?:[kr]1)?)(?:_|$)/;
/** A member, a call, an index, a generic type or a reference: `a.b`, `f(`, `a[`, `&a`. */
const EXPRESSION =
  /^[!&*@:]*[A-Za-z_][\w$]*(?:[?!]?\.|->|::)[A-Za-z_]|[([<{]|^[!&*@:][A-Za-z_]+\W?$/;
/** What a generated password has and an expression lacks. */
const GENERATED = /(?:\d[A-Za-z]+){3}|\w[#@^%]\w|\d!|\.\d\d|[)\]]\w/;

/** How much of the text on each side of a name is read. */
const WINDOW = 240;

export function* namedValuesIn(text: string): Generator<Span> {
  let done = 0;
  for (const { index, 0: match, 1: word } of text.matchAll(NAME_END)) {
    const end = index + match.length;
    if (index < done) continue;
    const span = valueAfter(text, index + word.length, end);
    if (!span) continue;
    // A value that is longer than the window goes on to the end of its word.
    if (span[1] === end + WINDOW) { while (/[^\s"'`\\<]/.test(text.charAt(span[1]))) span[1]++; }
    done = span[1];
    yield span;
  }
}

/** The credential under the name that ends at `end`, if it holds one. */
function valueAfter(text: string, wordEnd: number, end: number): Span | undefined {
  const from = Math.max(0, end - WINDOW);
  const near = text.slice(from, end + WINDOW);
  BEFORE_LITERAL.lastIndex = BEFORE_ANY_VALUE.lastIndex = end - from;
  const sign = (BEFORE_LITERAL.exec(near) ?? BEFORE_ANY_VALUE.exec(near))?.[0];
  if (!sign) return;

  const head = text.slice(from, wordEnd);
  const line = head.slice(head.lastIndexOf("\n") + 1);
  const name = /(?<![\w.-])[\w.-]+$/.exec(line)![0];
  const before = line.slice(0, -name.length);
  // In `a ? "password" : "text"`, the colon assigns nothing.
  if (/\? ?["']$/.test(before)) return;
  const words = wordsOf(name);
  const isSure = SURE_NAME.test(words) || words === "pass" && /^[:=]/.test(sign.trim());
  if (!isSure && !OTHER_NAME.test(words) || HARMLESS_NAME.test(words)) return;

  const rest = near.slice(end - from + sign.length);
  const [, quote = "", value = bareValue(before, name, sign, rest)] = QUOTED.exec(rest) ?? [];
  if (!value || isStandIn(value) || (isSure ? isLabel(value) : !isRandom(value))) return;
  // Most keys are those of a map or a cache, which are often paths or hashes.
  if (words === "key" && /^.{0,15}$|^(?:\w+[:-])?[\da-f-]+$|[%:.]/.test(value)) return;
  if (!isSure && words.endsWith("key") && value.length < 12) return;
  const start = end + sign.length + quote.length;
  return [start, start + value.length];
}

/** The value without quotes at the start of `rest`, or nothing if code or prose is there. */
function bareValue(before: string, name: string, sign: string, rest: string): string {
  if (/>$|CDATA/.test(sign)) {
    return /^[^<]*?(?=(?:\]\]>)?<\/)/.exec(rest)?.[0] ?? "";
  }
  // A setting that starts its line runs to the line's end. In a list of settings, a separator ends it.
  const startsLine = /^(?:\S+[:-]\d+[:-])?[\s+#-]*(?:export |ENV |ARG )?$/.test(before);
  const word = startsLine || /^-|^[A-Z_]+$/.test(name) && before.endsWith(" ")
    ? /^[^\s"'`]*?(?=[,;]?(?:[\s"'`]|$)|;[\w ]+=)/
    : /^[^\s"'`;&,}\\]*/;
  const value = word.exec(rest)![0];
  const after = rest.slice(value.length);
  const endsLine = /^[ \t]*(?:[\r\n]|$)|^ +#/.test(after);

  if (EXPRESSION.test(value)) {
    return GENERATED.test(value) && !/^[\w.]+\(.*\)$/.test(value) ? value : "";
  }
  if (/^\w*[)\]:?.]+$/.test(value) || /^,/.test(after) && !isRandom(value)) return "";
  if (isRandom(value) || /^[A-Za-z]+\d+$|.[!#@%^]/.test(value)) return value;
  // A plain word could be a variable or prose, so it counts only where neither can stand.
  const isSetting = sign === "=" &&
    (/^[A-Z\d_]+$|^-|\.\w+\./.test(name) || /[;?&] ?$/.test(before));
  const isDirective = /value: |^:-$/.test(sign) || /^ENV $|\blogin \S+ $/.test(before) ||
    name === "requirepass";
  const isStatement = /^[+-]?\s\s/.test(before) && sign.includes("=") ||
    /^[a-z]*_[a-z_]*$/i.test(value);
  const isWholeLine = startsLine && endsLine && sign.trim() && !isStatement &&
    !/^(?:self|this)\./.test(name);
  return isSetting || isDirective || isWholeLine ? value : "";
}

/** A name's words in lower case: `dbPassword` and `DB-PASSWORD` both give `db_password`. */
function wordsOf(name: string): string {
  return name.replace(/([a-z\d])([A-Z])/g, "$1_$2").replace(/[\W_]+/g, "_").toLowerCase();
}

/** A name such as `X-Token` or `OAuth2Token` is no value, but `Secret123` and `s3cret_key` are. */
export function isStandIn(value: string): boolean {
  if (STAND_IN.test(value)) return true;
  if (!/^[A-Za-z_:-][\w.:|/-]*$/.test(value) || /(?:\d+[A-Za-z]+){3}/.test(value)) return false;
  const words = wordsOf(value);
  return ALGORITHM.test(words) || CODE_WORD.test(words) && !/[a-z]\d[a-z]|\d\d$|\d{3}/.test(value);
}

/** Whether a value is text for people. A passphrase has lower-case words that make no sentence. */
function isLabel(value: string): boolean {
  if (!value.includes(" ")) return /^\p{L}+:?$/u.test(value) && /[^ -~]/.test(value);
  return !/^[a-z\d ]+$/.test(value) || CODE_WORD.test(wordsOf(value)) ||
    /\b(?:is|be|not|the|too)\b/.test(value);
}

/** Whether much of a value lies outside words. Without a digit to show it, most must. */
function isRandom(value: string): boolean {
  if (value.length < 8 || /[^!-~]/.test(value)) return false;
  const hasDigit = /\d/.test(value);
  if (hasDigit && /\w[!#@]/.test(value)) return true;
  const words = hasDigit ? /[A-Z]?[a-z]{4,}|[A-Z]{5,}|[_.:/-]/g : /[A-Z]?[a-z]{3,}|[A-Z]{3,}|\W|_/g;
  const outside = value.replace(words, "");
  return /[A-Za-z]/.test(outside) && outside.length > value.length * (hasDigit ? 0.3 : 0.5);
}

/** One pattern from a table of named ones. */
export function anyOf(table: Record<string, RegExp>): string {
  return Object.values(table).map(({ source }) => source).join("|");
}
