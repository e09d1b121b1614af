/** The user's data in `.ibid`: one JSON record a line, only ever added to. */
import { attempt, Failure } from "./errors.ts";
import type { Store } from "./store.ts";

const VERSION = 1;

export function appendRecord(store: Store, name: string, record: object): void {
  store.append(name, JSON.stringify({ version: VERSION, time: new Date(), ...record }));
}

/** A torn or foreign line is passed over. The fields of the rest are still to be checked. */
export function readRecords(store: Store, name: string): Record<string, unknown>[] {
  return (store.readText(name) ?? "").split("\n").flatMap((line) => {
    const record = attempt(() => JSON.parse(line));
    if (record?.version > VERSION) {
      throw new Failure(`.ibid/${name} needs a newer ibid to read it.`);
    }
    return record?.version === VERSION ? [record] : [];
  });
}
