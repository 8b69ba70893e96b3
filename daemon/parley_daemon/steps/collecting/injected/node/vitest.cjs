// Follows vitest, by wrapping methods of its class `Vitest`.
//
// A reporter that is named on the command line would replace the project's own. vitest also goes on after a failure, so
// that every test has a result.
"use strict";

const Module = require("module");
const { join } = require("path");
const { pathToFileURL } = require("url");

const { claim, hidePreload } = require("./environment.cjs");
const { Report, Tests, isSupported, messageOf, versionOf } = require("./report.cjs");
const { HANDOVER, withHandover } = require("./vitest_loader.cjs");

const RUNNER = "vitest";
const VERSIONS = [1, 5];
const POLL_MILLISECONDS = 2;

/** One run of vitest. Its tasks are files, suites and tests. */
class Run {
  constructor(vitest) {
    this.vitest = vitest;
    this.tests = new Tests(RUNNER);
    this.report = new Report(RUNNER);
    this.provisional = Report.provisional(RUNNER);
    this.isComplete = true;
    this.leftOut = new Set();
  }

  configure() {
    const { vitest, tests } = this;
    for (const { config } of [vitest, ...vitest.projects]) {
      config.bail = 0;
      if (tests.only) {
        config.testNamePattern = config.testNamePattern || new RegExp(tests.namePattern());
        config.passWithNoTests = true;
        if (config.coverage) delete config.coverage.thresholds;
      }
    }
  }

  /** Notes the tests that are not to run. Later they look like those that were skipped since a hook has failed. */
  collect(task) {
    if (task.mode === "skip") this.leftOut.add(task.id);
    for (const each of task.tasks || []) this.collect(each);
  }

  /** Notes the tests that have just ended, in case the run does not. */
  update(packs) {
    for (const [id] of packs) {
      const task = this.vitest.state.idMap.get(id);
      if (task && !task.tasks && ["pass", "fail"].includes(stateOf(task))) this.recordTest(this.provisional, task);
    }
  }

  /** Writes the final results of the files that were to be run. */
  finish(paths) {
    const { config, state } = this.vitest;
    const files = state.getFiles();
    files.forEach((file) => this.recordSuite(file));
    const errors = config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors();
    if (errors.length) this.report.strayError(messageOf(errors[0]));
    const seen = new Set(files.map((file) => file.filepath));
    if (!config.shard && !paths.every((path) => seen.has(path))) this.isComplete = false;
    this.provisional.discard();
  }

  /** `failure` is that of a hook of a suite around this one. vitest skips the tests that it was for. */
  recordSuite(suite, failure) {
    const error = errorOf(suite);
    if (!suite.tasks.length && suite.filepath && error) this.report.unloadable(this.tests.unitOf(suite.filepath), error);
    else if (!suite.tasks.length && error) this.report.strayError(error);
    else if (!suite.tasks.length && suite.filepath && isUnderWay(suite)) this.isComplete = false;
    for (const task of suite.tasks) {
      if (task.tasks) this.recordSuite(task, error || failure);
      else this.recordTest(this.report, task, error || failure);
    }
  }

  recordTest(report, task, failure) {
    const test = describe(this.tests, task);
    if (!this.tests.wants(test)) return;
    const state = stateOf(task);
    if (state === "fail") report.result(test, "failed", errorOf(task));
    else if (task.mode === "todo") report.result(test, "skipped", "todo");
    else if (failure && !this.leftOut.has(task.id)) report.result(test, "failed", failure);
    else if (state === "pass") report.result(test, "passed");
    else if (isUnderWay(task)) this.isComplete = false;
    else report.result(test, "skipped", task.result && task.result.note);
  }
}

function stateOf(task) {
  return task.result ? task.result.state : task.mode;
}

function isUnderWay(task) {
  return task.mode !== "skip" && ["run", "queued", "only"].includes(stateOf(task));
}

function errorOf(task) {
  const [error] = (stateOf(task) === "fail" && task.result.errors) || [];
  return error && messageOf(error);
}

function describe(tests, task) {
  const titles = [];
  for (let each = task; each && !each.filepath; each = each.suite) titles.unshift(each.name);
  return tests.describe(task.file.filepath, titles.filter(Boolean));
}

function instrument(Vitest) {
  const { report, runFiles, start } = Vitest.prototype;
  let run = null;

  Vitest.prototype.start = async function (...args) {
    if (run || this.config.mode === "benchmark") return start.apply(this, args);
    claim(RUNNER);
    run = new Run(this);
    run.configure();
    let hasRun = false;
    this.runFiles = async (specifications, ...rest) => {
      delete this.runFiles;
      hasRun = true;
      const pathOf = (specification) => specification.moduleId || specification[1];
      const wanted = specifications.filter((specification) => run.tests.wantsFile(pathOf(specification)));
      const result = await runFiles.call(this, wanted, ...rest);
      run.finish(wanted.map(pathOf));
      if (run.isComplete) run.report.end();
      return result;
    };
    // With no file of tests, some versions exit from within `start`.
    process.once("exit", () => hasRun || run.report.end());
    return start.apply(this, args);
  };

  Vitest.prototype.report = function (name, ...args) {
    if (run && run.vitest === this) {
      if (name === "onTaskUpdate") run.update(args[0]);
      if (name === "onTestModuleCollected") run.collect(args[0].task);
      if (name === "onCollected") (args[0] || []).forEach((file) => run.collect(file)); // before version 3
    }
    return report.call(this, name, ...args);
  };
}

/** Not every version exports the class, so a line that hands it over is added to its module as that is loaded. */
function follow({ script }) {
  const version = script.endsWith("/vitest.mjs") && versionOf("vitest", script);
  if (!version || !require("worker_threads").isMainThread || !isSupported(RUNNER, version, VERSIONS)) return;
  let hooks;
  process[Symbol.for(HANDOVER)] = (Vitest) => {
    if (hooks) hooks.deregister();
    instrument(Vitest);
  };
  if (Module.registerHooks) {
    hooks = Module.registerHooks({ load: (url, context, next) => withHandover(url, next(url, context)) });
  } else if (Module.register) {
    Module.register(pathToFileURL(join(__dirname, "vitest_loader.cjs")));
  }
}

/**
 * Tells which test a worker is in. A worker sends its news in batches, so after an endless loop or a crash the main
 * process does not know.
 */
function followWorker() {
  hidePreload();
  const tests = new Tests(RUNNER);
  let watched;
  let running;

  function onTask(task) {
    if (running) running.discard();
    running = null;
    const test = task && !task.tasks && task.file && describe(tests, task);
    if (test && tests.wants(test) && ["run", "only"].includes(task.mode)) {
      running = Report.provisional(RUNNER);
      running.start(test);
    }
  }

  function watch() {
    const state = globalThis.__vitest_worker__;
    if (!state || state === watched) return;
    watched = state;
    let current = state.current;
    const set = (task) => onTask((current = task));
    Object.defineProperty(state, "current", { get: () => current, set, enumerable: true, configurable: true });
  }

  setInterval(watch, POLL_MILLISECONDS).unref();
}

module.exports = { follow, followWorker };
