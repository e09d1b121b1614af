/**
 * Finds the credentials in a text, by their prefix or by their place. A pattern that can fail reads
 * only a bounded stretch, so time stays linear in the text's length.
 */
import { columnsIn, keyBodiesIn, secretDataIn, type Span } from "./credential_blocks.ts";
import { anyOf, isStandIn, namedValuesIn, STAND_IN } from "./credential_names.ts";

/** A value that holds a mask, or the half of one after its colon. */
const MASKED = /\[secret\b|^[\da-f]+\]/;

/** Tokens that a service marks with a prefix. Each must start a word. */
const TOKENS: Record<string, RegExp> = {
  "Anthropic, OpenAI, OpenRouter, DeepSeek":
    /sk-(?=[\w-]{0,200}\d)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z\d]{20,})/,
  "LM Studio, GLM": /sk-lm-\w{6,40}:\w{12,}|[\da-f]{32}\.[A-Za-z\d]{16}(?![\w.])/,
  "AWS": /(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b/,
  "GitHub": /gh[pousr]_[A-Za-z\d]{20,}|github_pat_\w{22,}/,
  "GitLab": /gl(?:pat|dt|rt|ptt|cbt|oas)-[\w.-]{20,}/,
  "Google": /AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}/,
  "Stripe": /[sr]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d+/=]{20,}/,
  "Slack": /(?:xox[a-z]|xapp)-\d[A-Za-z\d-]{10,}/,
  "npm, Hugging Face, Groq, Replicate": /(?:npm|hf|gsk|r8)_[A-Za-z\d]{30,}/,
  "xAI, Perplexity": /(?:xai|pplx)-[A-Za-z\d]{30,}/,
  "PyPI": /pypi-AgE[\w-]{30,}/,
  "Docker": /dckr_pat_[\w-]{20,}/,
  "SendGrid": /SG\.[\w-]{16,}\.[\w-]{16,}/,
  "Twilio, Databricks": /(?:SK|dapi)[\da-f]{32}\b/,
  "Shopify, DigitalOcean, Supabase, RubyGems":
    /(?:shp(?:at|ca|pa|ss)|do[por]_v1|sbp|rubygems)_[\da-f]{32,}/,
  "Linear, Notion, Sentry, Grafana": /(?:lin_api|ntn|sntry[su]|gl(?:c|sa))_[\w+/=]{30,}/,
  "Vault, Doppler, Atlassian": /(?:hv[sb]\.|dp\.(?:pt|st)\.|ATATT3)[\w.=-]{24,}/,
  "Telegram": /(?:bot)?\d{8,10}:AA[\w-]{30,}/,
  "age": /AGE-SECRET-KEY-1[A-Z\d]{50,}/,
  "JSON Web Tokens": /eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?/,
};

/** A colour code, and an escape such as `\n` or `%3D`, are no part of the word after them. */
const ESCAPE = /\[[\d;]{0,20}m|\\[nrt]|%[\dA-F]{2}/.source;
/** A hyphen joins two words, unless it stands alone, as at the start of a diff's line. */
const PREFIXED = new RegExp(String.raw`(?:\b(?=\w)(?<![\w-]-)|${ESCAPE})(${anyOf(TOKENS)})`, "dg");

/** Places that only a credential fills. The group is the value. */
const PLACES: Record<string, RegExp> = {
  "a URL":
    /:\/\/[^\s/:"'`]{0,100}:([^\s/"'`]{1,200}|(?!\d+\/)[\w+/=-]{1,200})@(?!sha\d+:)[\w[$%{]/dg,
  "a Go database name": /@(?:tcp|unix)\((?<=\w:([^\s:"'`]{1,200})@\w+\()/dg,
  "a .pgpass line": /:(?:[56]43\d|\*):[\w*-]{1,63}:[\w*-]{1,63}:(\S{1,200})$/dgm,
  "curl -u": / (?:-u ?|--user[ =])(?<=curl\b(?:.|\\\r?\n){1,300})["']?[^\s:]{0,99}:([^\s"'`]+)/dg,
  "mysql -p": /(?:mysql|mariadb)(?:dump|admin)? (?:.{0,200}? )?-p["']?([^\s"'`]+)/dg,
  "another program's flag":
    / -[pPa](?<=(?:sshpass|docker login|mongosh|sqlcmd).{0,99} -[pP]|redis-cli.{0,99} -a) ["']?([^\s"'`]+)/dg,
  "a password that is piped to a program":
    /echo (?:-n )?["']?(?:\w+:)?([^\s"'|]{1,200})["']? ?\| ?(?:sudo )?(?:chpasswd|sudo -S|.{0,99}?--(?:password-)?stdin)/dg,
  "PowerShell": /ConvertTo-SecureString (?:-\w+ ){0,3}["']([^\s"']+)/dgi,
  "Markdown": /password\W{0,2}\*\*:? `([^\s`]+)`/dgi,
  "SQL": /identified (?:with \w{1,40} )?by ["']([^\s"']+)/dgi,
  "a user and a password":
    /\(["'](?<=(?:auth ?= ?|Basic_?Auth|Credentials?|\.login)..)[^\s"']{1,99}["'], ?["']([^\s"']+)/dgi,
  "a database call":
    /(?:getConnection|mysqli(?:_connect)?|new PDO)\([^,\n]{1,200}, ?["']\w{1,99}["'], ?["']([^\s"']+)/dg,
  "a bearer token": /bearer ((?=[\w.~+/-]{0,99}\d)[\w.~+/-]{8,}=*|[a-z]{24,})/dgi,
  "an authorization header": /authorization\W{1,6}(?:basic|token) ([\w.~+/-]{12,}=*)/dgi,
  "a webhook":
    /(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/([\w/-]{20,})/dg,
};

/** Where the value of each credential starts and ends. Spans are in order, and each is in one line. */
export function credentialsIn(text: string): Span[] {
  const valuesOf = (pattern: RegExp): Span[] =>
    [...text.matchAll(pattern)].map(({ indices }) => indices![1]!);
  const found = [
    ...valuesOf(PREFIXED),
    ...Object.values(PLACES).flatMap(valuesOf).filter((span) => !isStandIn(text.slice(...span))),
    ...namedValuesIn(text),
    ...keyBodiesIn(text),
    ...columnsIn(text).filter((span) => !isStandIn(text.slice(...span))),
    ...secretDataIn(text).filter((span) => !STAND_IN.test(text.slice(...span))),
  ].filter((span) => !MASKED.test(text.slice(...span)));
  const spans: Span[] = [];
  for (const [start, end] of [...found, ...repeatsIn(text, found)].sort(([a], [b]) => a - b)) {
    const last = spans.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  return spans;
}

/** A value that looks random is a credential wherever else it stands as a word of the same text. */
function repeatsIn(text: string, found: Span[]): Span[] {
  const values = new Set(
    found.map((span) => text.slice(...span)).filter((value) =>
      value.length >= 10 && /\d/.test(value) && /[A-Za-z]/.test(value)
    ),
  );
  if (values.size === 0) return [];
  return text.matchAll(/[^\s"'`:=,;<>()@]+/g).filter(([word]) => values.has(word))
    .map(({ index, 0: word }): Span => [index, index + word.length]).toArray();
}
