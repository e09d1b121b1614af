/** The commands that set a user up: `config` and `models`. */
import { providerNamed } from "../agent/endpoint.ts";
import { connect } from "../agent/model.ts";
import type { Settings } from "../config.ts";
import { Failure, messageOf, UsageError } from "../workspace/errors.ts";
import { env } from "../workspace/permissions.ts";
import { readAll, readLine, readSecret } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { bold, dim, note, print, warn } from "./terminal.ts";
import { saveSettings, settingFrom, userFile } from "./user_file.ts";

const MAX_LISTED = 30;
const MAX_VALUE_LENGTH = 100_000;

export async function models(invocation: Invocation): Promise<void> {
  invocation.expect();
  const model = connect(invocation.settings);
  if (!model) throw new UsageError("No provider is set. Run ibid config, or add --provider NAME.");
  const names = await model.list();
  invocation.output({ models: names }, () => names.join("\n") || "The server lists no models.");
}

export async function config(invocation: Invocation): Promise<void> {
  const file = userFile();
  if (invocation.operands.length === 0) {
    saveSettings(file, await interview(invocation.settings));
    return print(`Saved to ${file}. Try: ibid ask "what does this project do?"`);
  }
  const [verb, key, typed] = invocation.operands;
  if (verb !== "set" || invocation.operands.length !== 3) {
    throw new UsageError("Usage: ibid config, or ibid config set KEY VALUE");
  }
  const setting = settingFrom(key, typed === "-" ? await readAll(MAX_VALUE_LENGTH) : typed);
  if (setting.provider) setting.provider = providerNamed(setting.provider, invocation.settings);
  saveSettings(file, setting);
  invocation.output({ file, key }, () => `Saved ${key} to ${file}.`);
}

async function interview(settings: Settings): Promise<Partial<Settings>> {
  const names = Object.keys(settings.providers);
  const provider = providerNamed(await choose("Provider", names, settings.provider), settings);
  const row = settings.providers[provider];
  const usualUrl = env(row.url_env) ?? row.base_url;
  const url = row.needs_key ? usualUrl : await answer("Server URL", usualUrl);
  const wantsKey = (row.needs_key && !env(row.key_env)) || provider === "custom";
  const hint = row.key_env ? `to use ${row.key_env}` : "if it needs none";
  const typedKey = wantsKey ? await readSecret(`API key (hidden; Enter ${hint}):`) : undefined;
  const chosen = {
    provider,
    base_url: url === usualUrl ? null : url!,
    api_key: typedKey?.trim() || null,
    model: null,
  };
  let offered: string[] = [];
  try {
    offered = await connect({ ...settings, ...chosen })!.list();
  } catch (error) {
    warn(`Cannot list the models. ${messageOf(error)}`);
  }
  return { ...chosen, model: await choose("Model", offered, row.model ?? offered[0]) };
}

/** Takes a number from the list, or any name. */
async function choose(title: string, choices: string[], usual?: string | null): Promise<string> {
  const shown = choices.slice(0, MAX_LISTED);
  for (const [at, choice] of shown.entries()) note(`${bold(`${at + 1}`.padStart(3))}  ${choice}`);
  if (shown.length < choices.length) note(dim("     and more, which ibid models lists"));
  while (true) {
    const typed = await answer(title, usual);
    const choice = /^\d+$/.test(typed) ? shown[Number(typed) - 1] : typed;
    if (choice) return choice;
    warn("That number is not in the list.");
  }
}

async function answer(title: string, usual?: string | null): Promise<string> {
  while (true) {
    const typed = await readLine(`${title}${usual ? ` [${usual}]` : ""}: `);
    if (typed === undefined) throw new Failure("Nothing was saved. A script can use config set.");
    if (typed.trim() || usual) return typed.trim() || usual!;
  }
}
