/** The shapes of credentials, and how they are masked in text that leaves the machine. */

export const MASK = "[secret]";

/** Tokens that a service marks with a prefix. Each must start a word. */
const TOKENS: Record<string, RegExp> = {
  "Anthropic, OpenAI, OpenRouter, DeepSeek":
    /sk-(?=[\w-]{0,200}\d)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z\d]{20,})/,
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
  "Twilio, Mailgun, Databricks": /(?:SK|key-|dapi)[\da-f]{32}\b/,
  "Shopify, DigitalOcean, Supabase, RubyGems":
    /(?:shp(?:at|ca|pa|ss)|do[por]_v1|sbp|rubygems)_[\da-f]{32,}/,
  "Linear, Notion, Sentry, Grafana": /(?:lin_api|ntn|sntry[su]|gl(?:c|sa))_[\w+/=]{30,}/,
  "Vault, Doppler, Atlassian": /(?:hv[sb]\.|dp\.(?:pt|st)\.|ATATT3)[\w.=-]{24,}/,
  "Telegram": /(?:bot)?\d{8,10}:AA[\w-]{30,}/,
  "age": /AGE-SECRET-KEY-1[A-Z\d]{50,}/,
  "JSON Web Tokens": /eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?/,
};

/** Values that are known by what stands before them. The second group is the value. */
const IN_CONTEXT: Record<string, RegExp> = {
  "a password in a URL":
    /(:\/\/[^\s/:"'`]{0,100}:)([^\s/"'`]{1,200}|(?![\d$%{])[\w+/=-]{1,200})(?=@[\w[$%{])/g,
  "a password in a query or a connection string":
    /((?<=\w)[?&;](?:password|passwd|pwd)=)([^\s&;"'`]{1,200})/gi,
  "a password in one of Go's database names": /(\w:)([^\s:"'`]{1,200})(?=@(?:tcp|unix)\()/g,
  "an AWS secret key": /(secret_?access_?key\W{1,9})([A-Za-z\d+/]{40})(?![\w+/])/gi,
  "a bearer token":
    /(\b[Bb](?:earer|EARER)\s+)((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*|[A-Za-z]{24,})/g,
  "an authorization header": /(authorization\W{1,6}(?:basic|token) )([\w.~+/-]{12,}=*)/gi,
  "a webhook":
    /((?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/)([\w/-]{20,})/g,
  // A name has at most one run of digits, as in `oauth2_token`, and a random value has more.
  "a random value under a telling name":
    /((?:secret|token|passw(?:or)?d|(?:api|access|secret|account|private)[_-]?key)\\?["']?[ \t]{0,9}(?::=|=>|[:=])[ \t]{0,9}\\?["']?)((?=[\w+/-]{0,99}?\d[A-Za-z+/_-]{1,99}\d)[\w+/-]{20,}=*)/gi,
};

/** What code and manuals write where a password goes. */
const STAND_IN =
  /^(?:pass(?:word|wd)?|pwd?|secret|x+|\*+|\.+|\[secret\])$|^(?:[$#%]?\{.*\}|\$[A-Za-z_]+|%(?:\(\w+\))?[sv]|<.*>)$/;

const PREFIXED = Object.values(TOKENS).map(({ source }) => source).join("|");
/** A colour code, and an escape such as `\n` or `%3D`, are no part of the word after them. */
export const ESCAPE = /\[[\d;]{0,20}m|\\[nrt]|%[\dA-F]{2}/.source;
/** A hyphen joins two words, unless it stands alone, as at the start of a diff's line. */
const WORD_START = String.raw`(?<![\w-])|(?<=(?<![\w-])-|${ESCAPE})`;
const PATTERNS = [new RegExp(`(${WORD_START})(${PREFIXED})`, "g"), ...Object.values(IN_CONTEXT)];

/** `text` with each credential replaced by the mask. Its lines keep their numbers. */
export function masked(text: string): string {
  return PATTERNS.reduce((rest, pattern) => {
    return rest.replace(
      pattern,
      (whole, before, value) => STAND_IN.test(value) ? whole : before + MASK,
    );
  }, text);
}

/** Where each credential starts and ends, with what it is known by. */
export function credentialsIn(text: string): [number, number][] {
  return PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)]).map(({ index, 0: match }) => {
    // A password before an `@` is known by what follows it too.
    const end = index + match.length;
    return [index, text[end] === "@" ? end + "@unix(".length : end];
  });
}
