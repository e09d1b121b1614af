/** Checks each claim against the lines that it cites, however the citation is spelled. */
import type { Extra } from "../../extra.ts";

export const claims: Extra = { checker: () => import("../../src/citations/check.ts") };
