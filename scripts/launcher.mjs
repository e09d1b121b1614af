#!/usr/bin/env node
/** The `ibid` of the npm package. It runs the bundle with the Deno that npm installed beside it. */
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import process from "node:process";
import { isatty } from "node:tty";

// This finds Deno's binary. The package's own launcher would end at the first Ctrl-C.
const deno = createRequire(import.meta.url)("deno/install_api.cjs").runInstall();
const flags = [
  "--no-config", // The deno.json and package.json of the current folder are not ours.
  "--unstable-no-legacy-abort",
  "--allow-read",
  "--allow-env",
  "--allow-net",
  "--allow-write",
  "--allow-run",
];
const bundle = new URL("../dist/split/main.js", import.meta.url).href;
const ibid = spawn(deno, ["run", ...flags, bundle, ...process.argv.slice(2)], { stdio: "inherit" });

// A terminal sends Ctrl-C to ibid as well, so passing that on would count as a second press.
process.on("SIGINT", () => [0, 1, 2].some(isatty) || ibid.kill("SIGINT"));
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => ibid.kill(signal));
ibid.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
