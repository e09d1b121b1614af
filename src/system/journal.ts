/** Files in `.ibid` that only grow, by one JSON record to a line. */
import { attempt, Failure } from "./errors.ts";
import type { Store } from "./store.ts";
import { count } from "./text.ts";
import { warn } from "./warnings.ts";

const VERSION = 1;

export function appendRecord(store: Store, name: string, record: object): void {
  store.append(name, JSON.stringify({ version: VERSION, time: new Date(), ...record }));
}

/** A damaged line is passed over, with a warning. The fields of the rest are still to be checked. */
export function readRecords(store: Store, name: string): Record<string, unknown>[] {
  const damaged: number[] = [];
  const records = (store.readText(name) ?? "").split("\n").flatMap((line, at) => {
    const record = attempt(() => JSON.parse(line));
    if (record?.version > VERSION) {
      throw new Failure(`.ibid/${name} needs a newer ibid to read it.`);
    }
    if (record?.version === VERSION) return [record];
    if (line.trim()) damaged.push(at + 1);
    return [];
  });
  if (damaged.length > 0) {
    warn(
      `Skipped ${count(damaged.length, "damaged line")} of .ibid/${name}, from line ${damaged[0]}.`,
    );
  }
  return records;
}
