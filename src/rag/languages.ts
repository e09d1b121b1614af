/**
 * What ibid knows of each language: how a line that defines something looks, and how one that
 * imports does. The first group that takes part in a match is the name.
 */

export interface Language {
  name: string;
  extensions: string;
  /** Matches the names of files that their extension does not give away. */
  files?: RegExp;
  /** Matches the `#!` line of a script. */
  interpreter?: RegExp;
  /** Each is tried on a line with its indent removed. */
  definitions: RegExp[];
  /** These count only on a line with no indent. */
  topLevel?: RegExp[];
  imports?: RegExp[];
  /** What stands between the names in an import, where that is not `/`. */
  separator?: string;
  /** A name is used as a bare word, with no parentheses after it. */
  hasBareCalls?: boolean;
  /** Bodies need no indent, so a definition lasts until the next. */
  isFlat?: boolean;
}

const JVM_TYPE =
  /^(?:[\w@-]+ )*?(?:class|@?interface|enum(?: class)?|record(?: struct| class)?|struct|object|trait) ([\w$]+)/;
const TYPED_METHOD =
  /^(?!(?:return|new|else|throw|await|case|yield|assert)\b)(?:[\w<[\]?.@][\w<>[\]?.,@]* )+(\w+)(?:<[\w, ]+>)?\((?:[^;]*$|(?:\)|(?:final )?[\w.]+(?:<.*>)?[[\].]* \w+[,)]).*;$)/;
/** After an access modifier, or where a typed parameter follows, a body may be on the same line. */
const DECLARED_METHOD =
  /^(?:(?:public|private|protected|internal) [^="]*?|(?!(?:return|new|await|throw)\b)[\w<>[\]?,.]+ (?=\w+\((?:\[|out |ref |[\w<>]+\?? \w)))\b(?!static|async|public|private)(\w+)(?:<[\w, ]+>)?\(/;

const LANGUAGES: Record<string, Omit<Language, "name">> = {
  javascript: {
    extensions: "ts tsx mts cts js jsx mjs cjs vue svelte astro",
    interpreter: /\b(?:node|deno|bun|tsx|zx)\b/,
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
    extensions: "py pyi pyx pyw ipynb bzl bazel",
    interpreter: /\b(?:python|pypy|uv run)/,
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
    extensions: "java groovy gradle dart",
    files: /^Jenkinsfile$/,
    separator: ".",
    definitions: [JVM_TYPE, TYPED_METHOD, DECLARED_METHOD],
    imports: [/^import (?:static )?([\w.$]+)/],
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
    imports: [/^\s*# *(?:include|import) (?:"([^"]+)|(<[^>]+))/],
  },
  ruby: {
    extensions: "rb rake gemspec cr",
    files: /^(?:Rake|Vagrant|Fast)file$/,
    interpreter: /ruby/,
    definitions: [
      /^(?:(?:private|protected) )?(?:def (?:\w+\.)?|(?:class|module) (?:\w+::)*)(\w+)/,
    ],
    imports: [/^\s*(?:require(?:_relative)?|autoload :\w+,) ["']([^"']+)/],
  },
  php: {
    extensions: "php",
    interpreter: /\bphp/,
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
    extensions: "sh bash zsh ksh fish bats",
    interpreter: /\b(?:[a-z]{0,2}sh|bats)\b/,
    hasBareCalls: true,
    definitions: [/^(?:function ([\w:.-]+)|([\w:.-]+) ?\(\))/],
    imports: [/^\s*(?:source|\.) +"?(?:\$.*?\/)?([\w./-]+)/],
  },
  powershell: {
    extensions: "ps1 psm1",
    interpreter: /\bpwsh/,
    hasBareCalls: true,
    definitions: [/^(?:function|filter|class|enum) (?:\w+:)?([\w-]+)/i],
  },
  sql: {
    extensions: "sql ddl psql",
    hasBareCalls: true,
    isFlat: true,
    definitions: [
      /^create +(?:\w+ +){0,4}?(?:table|view|function|proc(?:edure)?|trigger|index|type|sequence) +(?:concurrently +)?(?:if not exists +)?(?:[^ .(]+\.)*["`[]?(?!on )(\w+)/i,
    ],
  },
  terraform: {
    extensions: "tf tofu hcl",
    definitions: [/^(?:(?:resource|data) +"[^"]+"|variable|output|module|job|target) +"([\w-]+)"/],
  },
  make: {
    extensions: "mk mak just",
    files: /^(?:(?:GNU)?[Mm]akefile(?:\.am|\.in)?|[Jj]ustfile)$/,
    hasBareCalls: true,
    isFlat: true,
    definitions: [],
    topLevel: [
      /^(?:export |define (?=\S+$))?(\w[\w.-]*)(?: *[:?]*=|(?: [^:=]*)?:|(?<=^define .*)$)/,
    ],
  },
  cmake: {
    extensions: "cmake",
    files: /^CMakeLists\.txt$/,
    definitions: [/^(?:function|macro|option|add_library|add_executable) ?\( ?([\w-]+)/i],
  },
  docker: {
    extensions: "dockerfile",
    files: /^(?:Docker|Container)file(?![\w.-]*\.(?:md|dockerignore)$)/,
    hasBareCalls: true,
    isFlat: true,
    definitions: [/^FROM .* AS ([\w.-]+)$/i, /^(?:ARG|ENV) (\w+)/],
  },
  schema: {
    extensions: "proto graphql graphqls gql thrift prisma",
    hasBareCalls: true,
    definitions: [
      /^(?:message|service|rpc|enum|type|input|interface|union|scalar|fragment|query|mutation|subscription|struct|exception|model) (\w+)(?! *= *\d|\w)/,
      /^(\w+)\((?:$|.*\): )/,
    ],
    imports: [/^(?:import|include) (?:public )?"([^"]+)/],
  },
  other: {
    extensions: "ex exs lua zig pl pm jl nim hs elm ml fs erl clj cljs el r sol gd tcl awk",
    interpreter: /./,
    definitions: [
      /^\(?(?:(?:pub|local|export|static|abstract) )*(?:def(?:p|n-?|un|module|macro|struct)?|func(?:tion)?|fn|sub|proc|data|struct|contract) (?:\w+[.:])*(\w+(?:-\w+)*)/,
    ],
    topLevel: [/^(?:let (?:rec )?(\w+)|([\w.]+) (?::: |(?:<-|=) function\b)|(\w+)\(.*\) ->)/],
  },
};

const ROWS: Language[] = Object.entries(LANGUAGES).map(([name, row]) => ({ name, ...row }));
const BY_EXTENSION = new Map(
  ROWS.flatMap((row) => row.extensions.split(" ").map((extension) => [extension, row] as const)),
);

/** A script is known only if its first line is given. */
export function languageOf(path: string, firstLine = ""): Language | undefined {
  const name = path.slice(path.lastIndexOf("/") + 1);
  return BY_EXTENSION.get(name.match(/\.(\w+)$/)?.[1].toLowerCase() ?? "") ??
    ROWS.find(({ files }) => files?.test(name)) ??
    ROWS.find(({ interpreter }) => /^#! ?\//.test(firstLine) && interpreter?.test(firstLine));
}

/** The name that the first matching pattern finds in `line`. */
export function nameIn(line: string, patterns: RegExp[] = []): string | undefined {
  for (const pattern of patterns) {
    const name = pattern.exec(line)?.slice(1).find(Boolean);
    if (name) return name;
  }
}
