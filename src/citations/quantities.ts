/** Reads numbers with their units in prose and in code, so that "32 MiB" can be compared with `32 << 20`. */
import { STATUS_CODE } from "@std/http/status";

export interface Quantity {
  value: number;
  unit?: Unit;
  /** Whether it is only a factor of a product of numbers, as in `1024 * 16`. */
  isFactor?: boolean;
}

interface Unit {
  kind: "time" | "size" | "ratio";
  /** In seconds, in bytes, or as a plain number. A kilobyte has two meanings. */
  factors: number[];
}

const time = (seconds: number): Unit => ({ kind: "time", factors: [seconds] });
const size = (power: number): Unit => ({ kind: "size", factors: [1000 ** power, 1024 ** power] });
const ratio = (...factors: number[]): Unit => ({ kind: "ratio", factors });

const UNITS: [string, Unit][] = [
  ["ns|nanos(?:econds?)?|nanosecond", time(1e-9)],
  ["[µu]s|micros(?:econds?)?", time(1e-6)],
  ["ms|msecs?|millis(?:econds?)?|毫秒", time(1e-3)],
  ["s|secs?|seconds?|秒", time(1)],
  ["mins?|minutes?|分钟", time(60)],
  ["h|hours?|小时", time(3600)],
  ["days?|天", time(86_400)],
  ["weeks?", time(7 * 86_400)],
  ["years?", time(365 * 86_400)],
  ["bytes?|字节", size(0)],
  ["ki?b|kilobytes?", size(1)],
  ["mi?b|megabytes?", size(2)],
  ["gi?b|gigabytes?", size(3)],
  ["%|percent", ratio(0.01)],
  ["k|thousand", ratio(1000, 1024)],
  ["million", ratio(1e6)],
  ["万", ratio(1e4)],
];
const UNIT_NAMES = UNITS.map(([names, unit]) => [new RegExp(`^(?:${names})$`, "i"), unit] as const);
export const UNIT_AT_START = new RegExp(
  `^ ?(?:times|${UNITS.map(([names]) => names).join("|")})(?![a-z])`,
  "i",
);
/** Code that names no unit may count seconds, milliseconds, microseconds or nanoseconds. */
const USUAL_TIME_UNITS = [1, 1e-3, 1e-6, 1e-9];

/** A number with its unit, such as `-1`, `0x1F`, `2,097,152 bytes` or `30-second`. */
export const QUANTITY = new RegExp(
  String
    .raw`((?:(?<![\w)\]])[-−])?(?:0x[\da-f_]+|0[ob][0-7_]+|\d{1,3}(?:,\d{3})+(?!\d)|\d[\d_]*(?:\.\d+)?(?:e-?\d+)?))` +
    String.raw`(?:[ -]?(${UNITS.map(([names]) => names).join("|")})(?![a-z]))?`,
  "gi",
);
const NUMBER_IN_CODE = new RegExp(String.raw`(?<![A-Za-z\d_])${QUANTITY.source}`, "gi");
const OPERAND = String.raw`\d[\d_.]*[uUlLn]{0,3}`;
/** Matches arithmetic on literals, such as `32 << 20`. It skips `250 * 2 ** tries`, where the 2 belongs to the power. */
const ARITHMETIC = new RegExp(
  String.raw`(?<![\w.])${OPERAND}(?: ?(?:\*\*|<<|>>|[*/+-]) ?${OPERAND}){1,8}(?![\d_]| ?\*\*)`,
  "g",
);
/** From the operators that bind most tightly to those that bind least. */
const OPERATORS: Record<string, (a: number, b: number) => number>[] = [
  { "**": (a, b) => a ** b },
  { "*": (a, b) => a * b, "/": (a, b) => a / b },
  { "+": (a, b) => a + b, "-": (a, b) => a - b },
  { "<<": (a, b) => a * 2 ** b, ">>": (a, b) => Math.floor(a / 2 ** b) },
];

/** HTTP status codes by name, since code says `NOT_FOUND` where prose says 404. */
const STATUSES = new Map<string, number>([
  ...Object.entries(STATUS_CODE as Record<string, number>).map(([name, code]) =>
    [name.toLowerCase(), code] as const
  ),
  ...Object.entries({ moved: 301, payloadtoolarge: 413, requestentitytoolarge: 413 }),
]);

/** The quantity in a match of `QUANTITY`. */
export function quantityOf([, digits, unit = ""]: RegExpMatchArray): Quantity {
  const value = Number(digits.replace(/[-−,_]/g, (mark, at) => at > 0 && mark === "-" ? mark : ""));
  return { value: /^[-−]/.test(digits) ? -value : value, unit: unitNamed(unit) };
}

export function quantitiesIn(written: string): Quantity[] {
  // Drop IP addresses, and write each HTTP status's number after its name.
  const line = written.replace(/\b\d+(?:\.\d+){3}\b/g, "").replace(/\b[A-Z]\w+/g, (name) => {
    const status = STATUSES.get(
      name.replaceAll("_", "").toLowerCase().replace(/^(?:sc|http)?(?:status)?/, ""),
    );
    return status ? `${name} ${status}` : name;
  });
  if (!/\d/.test(line)) return [];
  const literals = [...line.matchAll(NUMBER_IN_CODE)].map((match) => {
    const [start, end] = [match.index, match.index + match[0].length];
    const isFactor = /\d \* $/.test(line.slice(Math.max(0, start - 4), start)) ||
      /^ \* \d/.test(line.slice(end, end + 4));
    return { ...quantityOf(match), isFactor };
  });
  const sums = [...line.matchAll(ARITHMETIC)].map(([sum]) => ({ value: evaluate(sum) }));
  const unit = timeUnitOf(line);
  return [...literals, ...sums].map((quantity: Quantity) => ({
    ...quantity,
    unit: quantity.unit ?? unit,
  }));
}

/** Returns the index keys of a quantity in code. A claimed quantity matches if `keysOfClaimed` gives one of them. */
export function keysOfActual({ value, unit, isFactor }: Quantity): string[] {
  if (unit) return [keyOf("any", value), ...unit.factors.map((by) => keyOf(unit.kind, value * by))];
  // Do not convert the units of a factor, since only the whole product has a unit.
  return isFactor ? [keyOf("any", value)] : [keyOf("any", value), keyOf("bare", value)];
}

export function keysOfClaimed({ value, unit }: Quantity): string[] {
  if (!unit) return [keyOf("any", value)];
  const scales = unit.kind === "time" ? USUAL_TIME_UNITS : [1];
  return unit.factors.map((by) => value * by).flatMap((amount) => {
    return [keyOf(unit.kind, amount), ...scales.map((scale) => keyOf("bare", amount / scale))];
  });
}

/** Rounds the value, so that floating-point error in a conversion does not prevent a match. */
function keyOf(kind: string, value: number): string {
  return `${kind} ${value.toPrecision(14)}`;
}

function unitNamed(name: string): Unit | undefined {
  return name ? UNIT_NAMES.find(([names]) => names.test(name))?.[1] : undefined;
}

/** Returns the unit of time that a line's names imply, as in `from_secs(15)`, if they imply exactly one. */
function timeUnitOf(line: string): Unit | undefined {
  const words = line.match(/[A-Z]?[a-z]+|[A-Z]+/g)?.filter((word) =>
    /^(?!min$).{3}|^ms$/i.test(word)
  );
  const units = new Set(words?.map(unitNamed).filter((unit) => unit?.kind === "time"));
  return units.size === 1 && !/\d ?\* ?\d/.test(line) ? [...units][0] : undefined;
}

function evaluate(sum: string): number {
  const tokens: (string | number)[] = sum.match(/\d[\d_.]*|\*\*|<<|>>|[*/+-]/g)!
    .map((token) => /\d/.test(token) ? Number(token.replaceAll("_", "")) : token);
  for (const operators of OPERATORS) {
    for (let at = 1; at < tokens.length;) {
      const operate = operators[tokens[at]];
      if (operate) {
        tokens.splice(at - 1, 3, operate(Number(tokens[at - 1]), Number(tokens[at + 1])));
      } else at += 2;
    }
  }
  return Number(tokens[0]);
}
