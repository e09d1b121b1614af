/**
 * Everything that the core can do without; docs/extras.md says what each adds. The order is that of
 * the tools and of the material. Of two `around` hooks, the later wraps the earlier.
 */
import type { Extra } from "../extra.ts";
import { attachments } from "../src/conversation/attachments.ts";
import { notes } from "../src/tools/notes.ts";
import { browse } from "./browse/mod.ts";
import { claims } from "./claims/mod.ts";
import { commands } from "./commands/mod.ts";
import { files } from "./files/mod.ts";
import { followUps } from "./follow_ups/mod.ts";
import { git } from "./git/mod.ts";
import { guide } from "./guide/mod.ts";
import { hints } from "./hints/mod.ts";
import { logs } from "./logs/mod.ts";
import { mcp } from "./mcp/mod.ts";
import { piped } from "./piped/mod.ts";
import { plans } from "./plans/mod.ts";
import { propose } from "./propose/mod.ts";
import { server } from "./server/mod.ts";
import { sessions } from "./sessions/mod.ts";
import { setup } from "./setup/mod.ts";
import { skills } from "./skills/mod.ts";
import { slash } from "./slash/mod.ts";
import { smallModels } from "./small_models/mod.ts";
import { structure } from "./structure/mod.ts";
import { terminal } from "./terminal/mod.ts";
import { verify } from "./verify/mod.ts";

export const EXTRAS: Extra[] = [
  // Tools and material
  browse,
  structure,
  attachments,
  logs,
  files,
  propose,
  notes,
  // Checks and tasks
  claims,
  verify,
  skills,
  git,
  // Around the loop
  smallModels,
  plans,
  commands,
  hints,
  piped,
  followUps,
  guide,
  sessions,
  // Ways in
  setup,
  slash,
  terminal,
  server,
  mcp,
];
