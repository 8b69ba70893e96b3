// Follows `node --test`, and a script that uses `node:test`, from within the process that runs a file's tests.
//
// Node refuses one more reporter unless each has a destination, and a reporter hears of a test only later. So the
// methods of Node's class `Test` are wrapped. Each test is an async resource, which is how the class is found.
"use strict";

const { readFileSync } = require("fs");
const { fileURLToPath } = require("url");

const { claim, hidePreload } = require("./environment.cjs");
const { Report, Tests, attempt, isSupported, messageOf } = require("./report.cjs");

const RUNNER = "node --test";
const VERSIONS = [18, 26];
const CANNOT_LOAD = /^SyntaxError|Cannot find (module|package)/;

/** The tests that one process runs. `file` is theirs, unless it runs several. */
class Run {
  constructor(tests, file) {
    this.tests = tests;
    this.file = file;
    this.report = new Report(RUNNER);
    this.hasTests = false;
    this.hasStarted = false;
    this.hasFailure = false;
    this.hasEnded = false;
    this.hasRunDry = false;
    this.uncaught = "";
    this.ending = new Set();
    claim(RUNNER);
    hidePreload();
  }

  instrument(prototype) {
    const { postRun, run } = prototype;
    const own = this;
    this.hasTests = true;
    prototype.run = function (...args) {
      if (kindOf(this) === "Test" && this.parent) own.onStart(this);
      return run.apply(this, args);
    };
    prototype.postRun = function (...args) {
      own.ending.add(this);
      const result = postRun.apply(this, args);
      own.ending.delete(this);
      own.onEnd(this);
      return result;
    };
  }

  onStart(test) {
    this.ending.forEach((each) => this.onEnd(each)); // `postRun` starts the next test before it returns.
    const described = this.describe(test);
    const isSubtest = kindOf(test.parent) === "Test" && test.parent.parent;
    this.hasStarted = true;
    if (this.tests.wants(described)) {
      if (!test.skipped) this.report.start(described);
    } else if (!isSubtest && !this.tests.wantsSubtestOf(described)) {
      test.fn = () => {};
      test.skipped = true;
    }
  }

  onEnd(test) {
    const kind = kindOf(test);
    if (kind === "Test" && !test.parent) {
      this.hasEnded = true;
      if (hasOwnFailure(test)) this.uncaught = failureOf(test);
    } else if (test.filtered) {
      return;
    } else if (kind === "Test" || (kind === "Suite" && test.skipped)) {
      if (test.isTodo || test.skipped) this.record(test, "skipped", test.message || (test.isTodo ? "todo" : ""));
      else if (test.passed) this.record(test, "passed");
      else this.record(test, "failed", failureOf(test));
    } else if (kind === "Suite" && hasOwnFailure(test) && !test.isTodo) {
      const inside = testsIn(test).filter((each) => !each.skipped && !each.isTodo && !each.filtered);
      for (const each of inside) this.record(each, "failed", failureOf(test));
      if (!inside.length) this.report.unloadable(this.describe(test).unit, failureOf(test));
      this.hasFailure = true;
    }
  }

  /** Writes what only the process's end tells. A file that does not use `node:test` is one test, as it is for Node. */
  onExit(exitCode) {
    const { report } = this;
    const message = this.uncaught || `It exited with ${exitCode}.`;
    const whole = this.tests.describe(this.file, []);
    const isPlainScript = !this.hasTests && !usesNodeTest(this.file);
    if (isPlainScript && !(exitCode && CANNOT_LOAD.test(message))) {
      report.result(whole, exitCode ? "failed" : "passed", exitCode ? message : "");
    } else if (exitCode && !this.hasStarted && this.file) {
      report.unloadable(whole.unit, message);
    } else if (this.hasTests ? !this.hasEnded : !this.hasRunDry) {
      return;
    } else if (exitCode && !this.hasFailure && (this.uncaught || process.env.NODE_TEST_CONTEXT)) {
      report.strayError(message);
    }
    report.end();
  }

  record(test, status, message) {
    const described = this.describe(test);
    if (status === "failed") this.hasFailure = true;
    if (this.tests.wants(described)) this.report.result(described, status, message);
  }

  describe(test) {
    const titles = [];
    let outermost = test;
    for (let each = test; each.parent; each = each.parent) {
      titles.unshift(each.name);
      outermost = each;
    }
    const file = this.file || (outermost.loc && outermost.loc.file);
    return this.tests.describe(file && file.startsWith("file:") ? fileURLToPath(file) : file, titles);
  }
}

/** Returns the name of a test's class: "Test", "Suite" or "TestHook". */
function kindOf(test) {
  return test.constructor.name === "ItTest" ? "Test" : test.constructor.name;
}

function testsIn(suite) {
  return suite.subtests.flatMap((each) => (kindOf(each) === "Suite" ? testsIn(each) : [each]));
}

function hasOwnFailure(test) {
  return Boolean(test.error) && !["subtestsFailed", "cancelledByParent"].includes(test.error.failureType);
}

/** Returns why a test has failed. One that was cancelled has the reason of the suite that did so. */
function failureOf(test) {
  const { error, parent } = test;
  if (error && error.failureType === "cancelledByParent" && parent && parent.error) return failureOf(parent);
  return messageOf(error && error.cause !== undefined ? error.cause : error);
}

function usesNodeTest(script) {
  return /["']node:test["']/.test(attempt(() => readFileSync(script, "latin1")) || "");
}

/** Calls `found` with the prototype of Node's class `Test`, when the first test is made. */
function whenTestsBegin(found) {
  const hook = require("async_hooks").createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test" || typeof resource.postRun !== "function") return;
      hook.disable();
      found(Object.getPrototypeOf(resource));
    },
  });
  hook.enable();
}

function begin(tests, file) {
  const run = new Run(tests, file);
  // Listeners would not do: one for an error counts as handling it, and a later one may still set the exit code.
  const emit = process.emit;
  process.emit = function (name, value) {
    if (name === "uncaughtExceptionMonitor" || name === "unhandledRejection") run.uncaught = messageOf(value);
    if (name === "beforeExit") run.hasRunDry = true;
    const result = emit.apply(this, arguments);
    if (name === "exit") run.onExit(Number(process.exitCode === undefined ? value : process.exitCode));
    return result;
  };
  return run;
}

function follow({ script }) {
  if (!require("worker_threads").isMainThread) return;
  const options = `${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`;
  const isMainProcess = process.execArgv.includes("--test");
  const isSupportedNode = () => isSupported(RUNNER, process.versions.node, VERSIONS);
  if (process.env.NODE_TEST_CONTEXT && script) {
    if (!isSupportedNode()) return;
    const tests = new Tests(RUNNER);
    if (!tests.wantsFile(script)) process.exit(0);
    const run = begin(tests, script);
    whenTestsBegin((prototype) => run.instrument(prototype));
  } else if (isMainProcess && !/test-isolation[= ]none/.test(options)) {
    if (!isSupportedNode()) return;
    const report = new Report(RUNNER);
    process.once("exit", () => report.end());
  } else if (isMainProcess || (!script.includes("/node_modules/") && usesNodeTest(script))) {
    whenTestsBegin((prototype) => {
      // A script that calls `run` has no tests of its own. It starts a process for each file, as `node --test` does.
      const { createSubtest } = prototype;
      prototype.createSubtest = function (Kind, ...rest) {
        prototype.createSubtest = createSubtest;
        if (Kind.name !== "FileTest" && isSupportedNode()) {
          begin(new Tests(RUNNER), isMainProcess ? "" : script).instrument(prototype);
        }
        return createSubtest.call(this, Kind, ...rest);
      };
    });
  }
}

module.exports = { follow };
