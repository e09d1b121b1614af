/**
 * What ibid knows of each language: how a line that defines something looks, and how one that
 * imports does. The first group that takes part in a match is the name.
 */

export interface Language {
  extensions: string;
  /** Each is tried on a line with its indent removed. */
  definitions: RegExp[];
  /** These count only on a line with no indent. */
  topLevel?: RegExp[];
  imports?: RegExp[];
  /** What stands between the names in an import, where that is not `/`. */
  separator?: string;
}

const JVM_TYPE =
  /^(?:[\w@-]+ )*?(?:class|interface|enum(?: class)?|record(?: struct| class)?|struct|object|trait) (\w+)/;
const TYPED_METHOD =
  /^(?!(?:return|new|else|throw|await|case|yield|assert)\b)(?:[\w<[\]?.@][\w<>[\]?.,@]* )+(\w+)(?:<[\w, ]+>)?\((?:[^;]*$|(?:\)|(?:final )?[\w.]+(?:<.*>)?[[\].]* \w+[,)]).*;$)/;
/** After an access modifier, or where a typed parameter follows, a body may be on the same line. */
const DECLARED_METHOD =
  /^(?:(?:public|private|protected|internal) [^="]*?|(?!(?:return|new|await|throw)\b)[\w<>[\]?,.]+ (?=\w+\((?:\[|out |ref |[\w<>]+\?? \w)))\b(?!static|async|public|private)(\w+)(?:<[\w, ]+>)?\(/;

const LANGUAGES: Record<string, Language> = {
  javascript: {
    extensions: "ts tsx mts cts js jsx mjs cjs vue svelte",
    definitions: [
      /^(?:(?:export|default|declare|abstract|async|const) )*(?:function\b ?\*? ?|class |interface |enum |namespace |type (?=[\w$]+ ?[<=]))([\w$]+)/,
      /^(?:(?:const|let|var) |[\w$.]+\.)?([\w$]+)(?: =|:) (?:async )?(?:function\b|(?:\([^()]*\)(?::[^=]+)?|[\w$]+) => \{$)/,
      /^(?:const|let) ([\w$]+) = (?:async )?(?:\([^()]*\)(?::[^=]+)?|[\w$]+) =>/,
      /^(?:(?:public|private|protected|static|async|override|get|set) )*\*?(?!(?:if|for|while|switch|catch|function|return)\b)(#?[\w$]+)(?:<.*>)?\((?:[^()"'`]*|\w+\??: .*)\)(?:: .*)? \{\}?$/,
      /^(?:(?:public|private|protected|static|async|override) )+\*?(#?[\w$]+)[<(]/,
    ],
    topLevel: [/^(?:export )?(?:declare )?const ([\w$]+)(?! = require\()\b(?![\w$])/],
    imports: [/(?:\bfrom |^import |\b(?:require|import)\()["']([^"']+)["']/],
  },
  python: {
    extensions: "py pyi pyx",
    separator: ".",
    definitions: [/^(?:class|(?:async )?def) (\w+) ?[(:[]/],
    topLevel: [/^([A-Za-z]\w*)(?:: [^=]+)? = /],
    imports: [/^\s*from (\.+ import \w+|[\w.]+(?: import \w+)?)/, /^\s*import ([\w.]+)/],
  },
  go: {
    extensions: "go",
    definitions: [/^(\w+) +(?:struct|interface) \{/],
    topLevel: [/^func (?:\([^)]*\) )?(\w+)/, /^(?:type|var|const) (\w+)/],
    imports: [/^(?:import |\t)(?:[\w.]+ )?"([^" ]+)"$/],
  },
  rust: {
    extensions: "rs",
    separator: "::",
    definitions: [
      /^(?:(?:pub(?:\([^)]*\))?|async|unsafe|const|default|extern(?: "\w+")?) )*(?:fn|struct|enum|union|trait|type|macro_rules!) (\w+)/,
    ],
    topLevel: [/^(?:pub(?:\([^)]*\))? )?(?:const|static) (?:mut )?(\w+):/],
    imports: [/^\s*(?:pub(?:\([^)]*\))? )?(?:use (\w+(?:::\w+)*)|mod (\w+);)/],
  },
  java: {
    extensions: "java groovy dart",
    separator: ".",
    definitions: [JVM_TYPE, TYPED_METHOD, DECLARED_METHOD],
    imports: [/^import (?:static )?([\w.]+)/],
  },
  kotlin: {
    extensions: "kt kts scala",
    separator: ".",
    definitions: [
      JVM_TYPE,
      /^(?:[\w@]+ )*(?:fun|def|typealias|const val) (?:<[^(]*> )?(?:[^( ]+\.)?(?:(\w+)|`([^`]+))/,
    ],
    imports: [/^import ([\w.]+)/],
  },
  csharp: {
    extensions: "cs",
    separator: ".",
    definitions: [JVM_TYPE, TYPED_METHOD, DECLARED_METHOD],
    imports: [/^using (?:static )?([\w.]+);/],
  },
  c: {
    extensions: "c h cc cpp cxx hh hpp hxx inc m mm cu",
    definitions: [
      /^(?:template ?<.*> )?(?:typedef )?(?:class|struct|union|enum(?: class)?) (?:[A-Z_]+(?:\(.*\))? )?(\w+)(?:<.*>)?(?: final)?(?: ?[{]| ?:(?!:)|$)/,
      /^(?:using (\w+) =|typedef [^(]*?(?:\((?:\w+ )?\*(\w+)\)|\b(\w+);)|# *define +(\w+)\()/,
      /^(?!(?:return|else|if|for|while|switch|do|case|new)\b)(?:[\w:[][\w:<>,*&[\]]* +)+[*&]*(?:[\w<>]+::)*(~?\w+|operator\W{1,3})\((?:.*[{}]|[^;"]*[,(]|)$/,
    ],
    topLevel: [
      /^\} (\w+)[;,]/,
      /^(?:\w[\w:<>,*&]* +)*[*&]*(?:[\w<>]+::)*(~?\w+) ?\((?:[^;]*|.*\})$/,
    ],
    imports: [/^\s*# *(?:include|import) ["<]([^">]+)/],
  },
  ruby: {
    extensions: "rb rake",
    definitions: [
      /^(?:(?:private|protected) )?(?:def (?:\w+\.)?|(?:class|module) (?:\w+::)*)(\w+)/,
    ],
    imports: [/^\s*(?:require(?:_relative)?|autoload :\w+,) ["']([^"']+)/],
  },
  php: {
    extensions: "php",
    separator: "\\",
    definitions: [/^(?!use )(?:[a-z]+ )*(?:function &?|class |interface |trait |enum )(\w+)/],
    imports: [/^use ([\w\\]+)/, /^\s*(?:require|include)(?:_once)?\b.*["']\/?([^"']+\.php)/],
  },
  swift: {
    extensions: "swift",
    definitions: [
      /^(?:[\w@]+ )*(init|deinit|subscript)\b[?!]? ?[({<]/,
      /^(?!import )(?:[\w@]+ )*(?:func|class|struct|enum|protocol|actor|extension|typealias) (?!(?:func|var)\b)(\w+)/,
    ],
    imports: [/^import (\w+)/],
  },
  shell: {
    extensions: "sh bash zsh",
    definitions: [/^(?:function ([\w:.-]+)|([\w:.-]+) ?\(\))/],
    imports: [/^\s*(?:source|\.) +"?(?:\$.*?\/)?([\w./-]+)/],
  },
  other: {
    extensions: "ex exs lua zig pl pm jl nim proto hs ml erl clj r sql",
    definitions: [
      /^(?:(?:pub|local|export) )*(?:def(?:p|module|macro|struct)?|function|fn|sub|proc|message|service|data) (?:\w+[.:])*(\w+)/,
    ],
  },
};

const BY_EXTENSION = new Map(
  Object.values(LANGUAGES).flatMap((language) =>
    language.extensions.split(" ").map((extension) => [extension, language] as const)
  ),
);

export function languageOf(path: string): Language | undefined {
  return BY_EXTENSION.get(path.slice(path.lastIndexOf(".") + 1).toLowerCase());
}

/** The name that the first matching pattern finds in `line`. */
export function nameIn(line: string, patterns: RegExp[] = []): string | undefined {
  for (const pattern of patterns) {
    const name = pattern.exec(line)?.slice(1).find(Boolean);
    if (name) return name;
  }
}
