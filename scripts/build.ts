/**
 * Writes dist/split/, the bundle that the installed command and the npm package run. To start
 * quickly, it is minified, each `import()` gets a file of its own, and config.yaml is parsed here.
 */
import config from "../deno.json" with { type: "json" };
import defaults from "../src/settings/defaults.ts";

const FOLDER = "dist/split";

// An import map puts the parsed defaults in place of the module that parses them.
const temporary = Deno.makeTempDirSync();
const replaced = { [import.meta.resolve("../src/settings/defaults.ts")]: "./defaults.js" };
const imports = { ...config.imports, ...replaced };
Deno.writeTextFileSync(`${temporary}/defaults.js`, `export default ${JSON.stringify(defaults)};`);
Deno.writeTextFileSync(`${temporary}/imports.json`, JSON.stringify({ imports }));

const flags = ["--quiet", "--minify", "--code-splitting", `--import-map=${temporary}/imports.json`];
const { code } = await new Deno.Command(Deno.execPath(), {
  args: ["bundle", ...flags, `--outdir=${FOLDER}`, "main.ts"],
}).spawn().status;
Deno.removeSync(temporary, { recursive: true });
if (code !== 0) Deno.exit(code);

// Turn `import("./a.js")` into `import(String("./a.js"))`. Before it starts a program, Deno reads
// every file that is named in the first way, even those that this run will not need.
for (const { name } of Deno.readDirSync(FOLDER)) {
  const text = Deno.readTextFileSync(`${FOLDER}/${name}`);
  const lazy = text.replace(/import\(("\.\/[\w-]+-\w{8}\.js")\)/g, "import(String($1))");
  Deno.writeTextFileSync(`${FOLDER}/${name}`, lazy);
}
