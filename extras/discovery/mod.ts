/** Finds a local server's port, and asks it what the user did not say, such as the model's name. */
import type { Extra } from "../../extra.ts";
import { candidatesOf } from "./ports.ts";

export const discovery: Extra = {
  connect(client): void {
    const { endpoint } = client;
    endpoint.base_url = (candidatesOf(endpoint)[0] ?? endpoint).base_url;
    client.list = async (signal) =>
      (await import("../../src/model/discovery.ts")).modelNames(client, signal);
    client.prepare = async (signal) =>
      (await import("../../src/model/discovery.ts")).discover(client, signal);
  },
};
