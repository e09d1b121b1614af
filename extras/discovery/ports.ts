/** Where a local server may be, since builds differ in their default port. */
import { type Endpoint, hostOf } from "../../src/model/endpoint.ts";
import { granted } from "../../src/system/system.ts";

/** The endpoint at each of its ports that Deno lets us reach. */
export function candidatesOf(endpoint: Endpoint): Endpoint[] {
  const others = (endpoint.other_ports ?? []).map((port) => {
    return { ...endpoint, base_url: endpoint.base_url.replace(/:\d+(?=\/|$)/, `:${port}`) };
  });
  return [endpoint, ...others].filter((one) => granted({ name: "net", host: hostOf(one) }));
}
