/** The web page in Chromium, with a real llama-server. docs/providers.md says how to start it. */
import { assertMatch } from "@std/assert";
import { Repo } from "../fixtures.ts";
import { serve } from "../run.ts";
import { visit } from "./browser.ts";

Deno.test("the page finds llama-server's model, and shows its answer after a reload too", async () => {
  using repo = new Repo({
    "retry.ts": "// How often a request is retried.\nexport const MAX_RETRIES = 17;\n",
    "../settings.yaml": "temperature: 0\nmax_steps: 3\n",
  });
  await using ibid = await serve(repo, ["--config", "../settings.yaml"]);
  await using tab = await visit(ibid.url);
  await tab.page.getByLabel("Provider").selectOption("llamacpp");
  await tab.set("Base URL", Deno.env.get("LIVE_LLAMACPP_URL") ?? "http://127.0.0.1:8080/v1");
  await tab.see("#model-state", "on offer");
  await tab.ask("What is the value of MAX_RETRIES?");
  await tab.page.locator(".answer[aria-busy=false]").waitFor({ timeout: 300_000 });
  assertMatch(await tab.textOf(".answer"), /17[^]*tokens/);
  await tab.page.reload();
  await tab.see(".answer", "17");
});
