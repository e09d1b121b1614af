/** Everything that the core can do without. Of two `around` hooks, the later wraps the earlier. */
import type { Extra } from "../extra.ts";
import { anthropic } from "./anthropic/mod.ts";
import { commands } from "./commands/mod.ts";
import { dense } from "./dense/mod.ts";
import { documents } from "./documents/mod.ts";
import { files } from "./files/mod.ts";
import { git } from "./git/mod.ts";
import { logs } from "./logs/mod.ts";
import { mcp } from "./mcp/mod.ts";
import { notes } from "./notes/mod.ts";
import { ollama } from "./ollama/mod.ts";
import { plans } from "./plans/mod.ts";
import { responses } from "./responses/mod.ts";
import { server } from "./server/mod.ts";
import { setup } from "./setup/mod.ts";
import { skills } from "./skills/mod.ts";
import { structure } from "./structure/mod.ts";
import { terminal } from "./terminal/mod.ts";
import { verify } from "./verify/mod.ts";

export const EXTRAS: Extra[] = [
  documents,
  structure,
  logs,
  verify,
  notes,
  skills,
  git,
  files,
  plans,
  commands,
  dense,
  setup,
  ollama,
  anthropic,
  responses,
  server,
  terminal,
  mcp,
];
