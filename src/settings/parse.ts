/** Reads settings from YAML, and reports what is wrong with them. */
import { parse } from "@std/yaml/parse";
import { messageOf, UsageError } from "../system/errors.ts";
import { checkValues, type Settings, WrongSetting } from "./shape.ts";

export type Layer = Partial<Settings>;

export function parseSettings(bytes: Uint8Array, file: string): Layer {
  return checkSettings(parseYaml(bytes, file), file, bytes);
}

/** `source` names where the values came from, and `bytes` is that file, for the message. */
export function checkSettings(values: unknown, source: string, bytes?: Uint8Array): Layer {
  try {
    return checkValues(values);
  } catch (error) {
    if (!(error instanceof WrongSetting)) throw error;
    const advice = bytes ? ` Correct line ${lineOf(error.key, bytes)}.` : "";
    throw new UsageError(`In ${source}, ${error.message}${advice}`);
  }
}

/** Returns the line of a key such as `embedding.model`, or else the line of its nearest parent. */
function lineOf(key: string, bytes: Uint8Array): number {
  const lines = new TextDecoder().decode(bytes).toLowerCase().split("\n");
  let found = 0;
  for (const [depth, name] of key.split(".").entries()) {
    const names = lines.map((line) => (depth ? line.trim() : line).replace(/["']|\s?:.*/gs, ""));
    found = Math.max(found, names.indexOf(name, found));
  }
  return found + 1;
}

/** Characters that come with pasted text. The YAML parser gives unclear errors for them. */
const PASTED = [[/^```/m, "a Markdown fence"], [/:\u00a0|^ *\u00a0/m, "a no-break space"]] as const;

export function parseYaml(bytes: Uint8Array, file: string): unknown {
  if (bytes.includes(0)) throw new UsageError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const text = new TextDecoder().decode(bytes);
  try {
    return parse(text);
  } catch (error) {
    const pasted = PASTED.find(([pattern]) => pattern.test(text))?.[1];
    // The lines after the first quote the file, which may hold a key.
    const cause = messageOf(error).split("\n")[0].replace(/:$/, "");
    const advice = pasted ? `it has ${pasted}. Remove that.` : `${cause}. Correct that line.`;
    throw new UsageError(`${file} is not valid YAML: ${advice}`);
  }
}
