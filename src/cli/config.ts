/** The commands that set a user up: `config` and `models`. */
import { connect } from "../../agent.ts";
import { firstChatModel, listModels } from "../model/discovery.ts";
import { type ListedModel, providerNamed } from "../model/endpoint.ts";
import { fileLayer } from "../settings/load.ts";
import { saveSettings, settingFrom, userFile } from "../settings/save.ts";
import type { Settings } from "../settings/shape.ts";
import { Failure, messageOf, UsageError } from "../system/errors.ts";
import { env } from "../system/permissions.ts";
import { warn } from "../system/warnings.ts";
import { readAll, readLine } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { bold, dim, note, print } from "./terminal.ts";

const MAX_LISTED = 30;
const MAX_VALUE_LENGTH = 100_000;

export async function models(invocation: Invocation): Promise<void> {
  const model = connect(invocation.settings);
  if (!model) throw new UsageError("No provider is set. Run ibid config, or add --provider NAME.");
  const names = (await listModels(model.endpoint)).models.map(({ name }) => name);
  invocation.output({ models: names }, () => names.join("\n") || "The server lists no models.");
}

export async function config(invocation: Invocation): Promise<void> {
  const file = userFile();
  if (invocation.operands.length === 0) {
    saveSettings(file, await interview(invocation));
    return print(`Saved to ${file}. Try: ibid ask "what does this project do?"`);
  }
  const [verb, key, typed] = invocation.operands;
  if (verb !== "set" || invocation.operands.length !== 3) {
    throw new UsageError("Usage: ibid config, or ibid config set KEY VALUE");
  }
  const setting = settingFrom(
    key,
    typed === "-" ? await readAll(MAX_VALUE_LENGTH, "Nothing was saved.") : typed,
  );
  if (setting.provider) setting.provider = providerNamed(setting.provider, invocation.settings);
  saveSettings(file, setting);
  invocation.output({ file, key }, () => `Saved ${key} to ${file}.`);
}

async function interview({ settings }: Invocation): Promise<Partial<Settings>> {
  const names = Object.keys(settings.providers);
  const provider = providerNamed(await choose("Provider", names, settings.provider), settings);
  const row = settings.providers[provider];
  const saved = settings.provider === provider ? settings : undefined;
  const usualUrl = env(row.url_env) ?? row.base_url;
  const url = await answer("Server URL", saved?.base_url ?? usualUrl);
  const isSameUrl = saved && url === (saved.base_url ?? usualUrl);
  const savedKey = isSameUrl ? fileLayer(userFile(), {}).api_key : null;
  const usualKey = savedKey ? "the saved one" : env(row.key_env) ? row.key_env : "none";
  const typedKey = await readSecret(`API key (hidden) [${usualKey}]:`);
  const chosen = {
    provider,
    base_url: url === usualUrl ? null : url,
    api_key: typedKey?.trim() || savedKey || null,
    model: null,
    ...!isSameUrl && { headers: null },
  };
  let offered: ListedModel[] = [];
  try {
    offered =
      (await listModels(connect({ ...settings, ...chosen, provider_url: url })!.endpoint)).models;
  } catch (error) {
    warn(`Cannot list the models. ${messageOf(error)}`);
  }
  let usual = saved?.model ?? row.model;
  try {
    usual ??= firstChatModel(offered);
  } catch (error) {
    warn(messageOf(error));
  }
  return { ...chosen, model: await choose("Model", offered.map(({ name }) => name), usual) };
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

/** As `readLine`, but what is typed does not show. */
async function readSecret(prompt: string): Promise<string | undefined> {
  if (!Deno.stdin.isTerminal()) return await readLine(prompt);
  const { promptSecret } = await import("@std/cli/prompt-secret");
  return promptSecret(prompt) ?? undefined;
}
