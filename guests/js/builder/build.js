// Usage, in a project's directory: node build.js JOB KIT OUTPUT
//
// `mrhost build` keeps this file beside its tools, and the SDK and the interface in KIT.

import { readFile, writeFile } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { componentize } from "@bytecodealliance/componentize-js";
import { build } from "esbuild";
import { full } from "./failures.js";

const [job, kit, output] = process.argv.slice(2).map((path) => resolve(path));

/**
 * An exception of the job's top level, which the engine reports twice and by the bundle's lines, as a run would show it.
 * @param {string} report
 */
function located(report) {
  const [, place, name, message] = /^(source\.js:\d+:\d+) (\w+): (.*)$/m.exec(report) ?? [];
  if (!place) return report;
  return full(Object.assign(new Error(message), { name, stack: report.split("Stack:")[1] ?? `@${place}` }));
}

try {
  const { outputFiles } = await build({
    entryPoints: [`${kit}/guests/js/builder/component.js`],
    alias: { "mrhost-job": job, "mrhost-sdk": `${kit}/guests/js/index.js` },
    nodePaths: [fileURLToPath(new URL("node_modules", import.meta.url))],
    external: ["mrhost:*"],
    define: { MRHOST_JOB_NAME: JSON.stringify(basename(resolve())) },
    bundle: true,
    format: "esm",
    target: "es2022",
    // The paths in the source map start from here. Nothing is written.
    outfile: "bundle.js",
    sourcemap: "external",
    write: false,
    logLevel: "warning",
  });
  const text = (/** @type {string} */ ending) => outputFiles.find(({ path }) => path.endsWith(ending))?.text;
  Object.assign(globalThis, { MRHOST_SOURCE_MAP: text(".map") });
  const bundle = `${text(".js")}globalThis.MRHOST_SOURCE_MAP = ${JSON.stringify(MRHOST_SOURCE_MAP)};\n`;
  // Only this form takes the interface as text. The other needs a filesystem set up for it.
  // @ts-expect-error Its declaration asks for a `sourcePath`, which it does not need.
  const { component } = await componentize(bundle, await readFile(`${kit}/wit/job.wit`, "utf8"), {
    worldName: "plugin",
    disableFeatures: ["http", "fetch-event"],
  });
  await writeFile(output, component);
} catch (error) {
  // esbuild has shown its own errors.
  if (error instanceof Error && !("errors" in error)) console.error(located(error.message));
  process.exitCode = 1;
}
