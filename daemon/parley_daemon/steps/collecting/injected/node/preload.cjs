// Node loads this into each process of a check. It finds out whether the process is a test runner's, and follows it.
//
// Every program that the check starts gets it, on whatever version of Node. So it prints nothing and uses old syntax.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");

const OLDEST_NODE = 14;

/** Returns the real path of the script that Node was started with, or "". */
function mainScript() {
  try {
    return fs.realpathSync(Module._findPath(path.resolve(process.argv[1]), null, true));
  } catch (error) {
    return "";
  }
}

/** Calls `follow` with the exports and the path of each CommonJS module whose path matches, once it is loaded. */
function whenLoaded(pattern, follow) {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const result = load.apply(this, arguments);
    if (pattern.test(file)) follow(this.exports, file);
    return result;
  };
}

/** Yarn puts a `node` of its own on PATH, which would hide the wrapper that keeps this file in NODE_OPTIONS. */
function keepWrapperFirst(wrappers) {
  const prototype = require("child_process").ChildProcess.prototype;
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    options.envPairs = options.envPairs.map((pair) => pair.replace(/^PATH=/, () => `PATH=${wrappers}:`));
    return spawn.apply(this, arguments);
  };
}

if (parseInt(process.versions.node, 10) >= OLDEST_NODE) {
  const environment = require("./environment.cjs");
  const host = { script: mainScript(), whenLoaded };
  if (!environment.isInTest()) {
    if (/\/yarn[^/]*$/.test(host.script)) keepWrapperFirst(environment.WRAPPERS);
    require("./jest.cjs").follow(host);
    require("./mocha.cjs").follow(host);
    require("./vitest.cjs").follow(host);
    require("./node_test.cjs").follow(host);
  } else if (environment.isWorkerOf("mocha")) {
    require("./mocha.cjs").followWorker(host);
  } else if (environment.isWorkerOf("vitest")) {
    require("./vitest.cjs").followWorker();
  }
}
