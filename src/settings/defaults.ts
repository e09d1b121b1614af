/** Parses config.yaml. scripts/build.ts puts the result in place of this module, so that a bundle starts sooner. */
import { parse } from "@std/yaml/parse";
import text from "../../config.yaml" with { type: "text" };

export default parse(text);
