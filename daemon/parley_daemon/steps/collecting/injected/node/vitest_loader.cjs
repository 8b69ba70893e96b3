// A hook for Node's loader of ES modules, which makes vitest hand its class `Vitest` to `vitest.cjs`.
"use strict";

const HANDOVER = "parley.vitest";

/** Returns a loaded module, with one more line if it defines the class. */
function withHandover(url, loaded) {
  if (!/\/vitest\/dist\/\w+\/cli-api\.[^/]*$/.test(url)) return loaded;
  const source = Buffer.from(loaded.source).toString();
  if (!/^class Vitest \{/m.test(source)) return loaded;
  return { ...loaded, source: `${source}\nprocess[Symbol.for("${HANDOVER}")]?.(Vitest);\n` };
}

async function load(url, context, next) {
  return withHandover(url, await next(url, context));
}

module.exports = { HANDOVER, load, withHandover };
