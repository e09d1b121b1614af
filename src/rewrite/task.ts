/** Reads what a request asks for from its words alone: an answer, a command or a change, and which. */
import { languageOf, nameIn } from "../rag/languages.ts";
import { partsOf } from "../rag/terms.ts";

const CHANGE_VERB =
  "add|allow|append|bump|cap|change|clamp|convert|correct|create|decrease|delete|disable|double|" +
  "drop|enable|ensure|extend|extract|fix|guard|halve|hide|implement|increase|insert|let|limit|" +
  "lower|make|modify|move|prevent|raise|reduce|refactor|reject|remove|rename|replace|" +
  "reword|rewrite|set|shorten|skip|stop|swap|switch|treat|turn|update|use";
const POLITE = /^\s*(?:(?:please|now|also|and|then|(?:can|could|would|will) you),? )*/i;
/** A verb of change at the start of a clause, or a "should". `set_cookie` and `add()` are names. */
const ASKS_FOR_CHANGE = new RegExp(
  String
    .raw`(?:^|[,.:;] |\b(?:and|then) )(?:${CHANGE_VERB}) (?!me\b)\S+|\b(?:should(?:n't)?|instead of|rather than) \S`,
  "i",
);
const STARTS_WITH_CHANGE = new RegExp(
  `^(?:(?:in|inside) [^,]+, )?(?:${CHANGE_VERB}) (?!me\\b)`,
  "i",
);
const ASKS_QUESTION =
  /(?:^|, |\bjust )(?:what|where|which|who|why|how|is|are|does|did|explain|describe|find (?:out|where|all)|(?:show|tell|walk) me|list (?:the|all)|summari[sz]e)\b/i;
/** "Format the code" is a command, and "format the total with two decimals" is a change. */
const ASKS_FOR_COMMAND =
  /^(?:(?:re-?)?run|execute|commit|install)\b|^(?:build|compile|lint|format|test)(?: \S+){0,2}$/i;

type Intent = "question" | "command" | "change";

/** With `mustEdit`, as in `ibid edit`, a request is a change unless it is clearly something else. */
export function intentOf(request: string, mustEdit = false): Intent {
  const unquoted = request.replace(/"[^"]*"|`[^`]*`/g, "x").trim();
  const intents = unquoted.split(/(?<=[.?？])\s+/).map(intentOfSentence);
  // A question after a wish, as in "It should be 5. Why is it 3?", is what is asked.
  const last = intents.findLast(Boolean);
  if (last === "command" && intents.includes("change")) return "change";
  return last ?? (mustEdit ? "change" : "question");
}

function intentOfSentence(sentence: string): Intent | undefined {
  const text = sentence.replace(POLITE, "");
  const hasMark = /[?？]$/.test(text) && !/^(?:can|could|would|will) you\b/i.test(sentence);
  if (hasMark || (ASKS_QUESTION.test(text) && !STARTS_WITH_CHANGE.test(text))) return "question";
  if (ASKS_FOR_CHANGE.test(text)) return "change";
  if (ASKS_FOR_COMMAND.test(text)) return "command";
}

/** What the words of a task say about its change. */
export interface Task {
  text: string;
  /** The text without file names and the new value, which tell nothing of the lines to change. */
  subject: string;
  /** The words that are written like code, such as `max_size`, `parseDate` or `` `run` ``. */
  names: string[];
  /** The numbers and quoted strings that the code has now, as in "instead of 31" or "after 404". */
  oldValues: string[];
  /** The other numbers and quoted strings, which the code must have afterwards. */
  values: string[];
  /** The name of the function or method that is to be added, if that is the task. */
  newFunction?: string;
  /** Whether it only adds, so that nothing may be lost. */
  onlyAdds: boolean;
  removes: boolean;
  /** The whole new string of a task such as `change the greeting to "hi"`. */
  exactString?: string;
  /** Whether the task replaces something, as in "instead of". */
  replaces: boolean;
  /** Whether it gives a value for something that has one, as in "raise the limit to 5". */
  replacesValue: boolean;
  isAboutComments: boolean;
}

const FILE_NAME = /(?<![\w./-])(?:[\w.-]+\/)*[\w-]+\.[a-z]{1,5}(?![\w(])/g;
/** A quoted string or a number. The 8 of "utf-8" is part of a word. */
const VALUE =
  /"([^"]+)"|“([^”]+)”|(?<!\w)'([^']+)'(?!\w)|(?<![\w.]|[a-z]-)(\d+(?:[,_]\d{3})*(?:\.\d+)?)/gi;
const BEFORE_OLD_VALUE =
  /\b(?:instead of|rather than|from|not|replace|remove|delete|drop|currently|no longer|after|before|next to|as well as|besides)(?: (?!to\b|with\b)\w+){0,2} \W?$/i;
const GIVES_VALUE = [
  /\b(?:instead of|rather than) [\d"']/i,
  /\b(?:change|raise|lower|increase|decrease|reduce|bump)\b.* to [\d"']/i,
  / [\d"'].* by default\b|\bdefaults? to [\d"']/i,
];
const ADDS = String.raw`\b(?:add|create|implement|write|give \S+) an? (?:[\w-]+ ){0,3}?`;
/** "Add a method size", and "add a size method". The group is the name. */
const NEW_FUNCTION = [
  String
    .raw`(?:method|function|helper) (?:called |named )?(?!(?:to|that|on|in|for|which)\b)\W?(?:\w+[.#:]+)?([\w$]+)`,
  String
    .raw`\W?(?!(?:new|private|public|static|helper) )\b([\w$]+)\S* (?:method|function|helper)\b`,
].map((form) => new RegExp(ADDS + form, "i"));

export function parseTask(text: string): Task {
  const found = [...text.matchAll(VALUE)].map((match) => ({
    written: match[0],
    value: match[4]?.replace(/[,_]/g, "") ?? match[1] ?? match[2] ?? match[3],
    isOld: BEFORE_OLD_VALUE.test(text.slice(0, match.index)),
  }));
  const words = text.replace(VALUE, " ").replace(/\S*\/\S*/g, " ");
  const names = [...words.matchAll(/(?<![\w$])[A-Za-z_$][\w$]*/g)].filter(({ 0: word, index }) => {
    const around = `${words[index - 1]}${words[index + word.length]}`;
    return partsOf(word).length > 1 || word.includes("_") || /[`(]$/.test(around) ||
      /\b(?:function|method|^In) $/.test(words.slice(0, index)) ||
      /^ (?:function|method|should)\b/.test(words.slice(index + word.length));
  }).map(([word]) => word);
  const removes = /\b(?:remove|delete|drop|stop|no longer|get rid)\b/i.test(words);
  const replaces = /\b(?:instead|rather|replace|change|rename|update|from)\b/i.test(words);
  const onlyAdds = /\b(?:add|also|append|insert)\b/i.test(words) && !removes && !replaces;
  // Of several values, the last is mostly the new one: "the body of a 404 is 'gone'".
  const newest = found.findLast(({ isOld }) => !isOld)?.written ?? "";
  return {
    text,
    subject: text.replace(newest, "").replace(FILE_NAME, (name) => languageOf(name) ? "" : name),
    names: [...new Set(names)],
    oldValues: found.filter(({ isOld }) => isOld).map(({ value }) => value),
    values: found.filter(({ isOld }) => !isOld).map(({ value }) => value),
    newFunction: nameIn(text, NEW_FUNCTION),
    onlyAdds,
    removes,
    exactString: found.some(({ isOld }) => isOld) ||
        /\b(?:prefix|suffix|start|end|part|word| in the)\b/.test(words)
      ? undefined
      : text.match(/\bto "([^"]+)"\W*$/)?.[1],
    replaces,
    replacesValue: GIVES_VALUE.some((form) => form.test(text)) && !onlyAdds,
    isAboutComments: /\b(?:comments?|docstrings?|doc|documentation|document|typo|spelling)\b/i.test(
      words,
    ),
  };
}

/** The files of `paths` that a task names, by their whole path or by its end. */
export function filesNamedIn(task: string, paths: string[]): string[] {
  return [...new Set(task.match(FILE_NAME))].flatMap((name) => {
    const named = name.replace(/^\.\//, "");
    return paths.includes(named) ? [named] : paths.filter((path) => path.endsWith(`/${named}`));
  });
}

/** Each of these takes more than a rewrite of one place. */
const NEEDS_TOOLS = [
  /\b(?:create|make an?|add|write|delete|remove|move) (?:an? |the )?(?:[\w./-]+ )?(?:file|module|script|folder|directory|tests?)(?: (?:for|that|with|to|called|named|in|\S+\.\w+)\b|\W*$)/i,
  /\b(?:create|write|delete|remove|add an?) `?[\w./-]+\.[a-z]{1,5}`?(?: (?:with|that|and|\w+ing)\b|\W*$)/i,
  /\bmove\b.* (?:in)?to \S+[./]\w|\brename\b/i,
  /\b(?:everywhere|(?:all|every|each|its|the) (?:callers?|call sites?)|all files|every file)\b/i,
  /(?:^|\b(?:and|then) )(?:run|commit)\b|@-/i,
  /\bto \S+.* and .*\bto [\d"']|\w_\w+ and \w+_\w+ to /i,
];

export function needsTools(task: string): boolean {
  return NEEDS_TOOLS.some((pattern) => pattern.test(task.replace(/"[^"]*"/g, '""')));
}

/** Whether code has a number or a string. `1_000` is 1000, and 31 is not in 310. */
export function hasValue(code: string, value: string): boolean {
  if (!/^[\d.]+$/.test(value)) return code.includes(value);
  return numbersIn(code).includes(Number(value));
}

export function numbersIn(code: string): number[] {
  return (code.match(/\d[\d_]*(?:\.\d+)?/g) ?? []).map((text) => Number(text.replaceAll("_", "")));
}
