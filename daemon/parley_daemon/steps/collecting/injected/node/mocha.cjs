// Follows mocha, by listening to its runner. Under `--parallel` each worker tells of the files that it runs.
//
// mocha also goes on after a failure, and after a file that cannot be loaded, so that every test has a result. Its exit
// code stays what it would have been.
"use strict";

const { resolve } = require("path");

const { claim, hidePreload, isInTest } = require("./environment.cjs");
const { Report, Tests, isSupported, messageOf, versionOf } = require("./report.cjs");

const RUNNER = "mocha";
const VERSIONS = [6, 12];
const LIBRARY = /\/mocha\/lib\/mocha\.c?js$/;

/** One run of mocha, from the loading of its files to its last test. */
class Run {
  constructor(mocha, onEnd) {
    this.mocha = mocha;
    this.onEnd = onEnd;
    this.tests = new Tests(RUNNER);
    this.report = new Report(RUNNER);
    /** The ids of the tests that have no result yet. */
    this.waiting = new Set();
    this.hasLoadFailure = false;
  }

  /** Returns a function to call with the error of a file that is about to be loaded. It may throw that again. */
  loadFailureHandler(file) {
    const { options, suite } = this.mocha;
    const size = () => suite.suites.length + suite.tests.length;
    const sizeBefore = size();
    return (error) => {
      this.report.unloadable(this.tests.unitOf(resolve(file)), messageOf(error));
      // A `describe` that has thrown is never closed, and would take in the tests of all later files.
      if (size() > sizeBefore || options.isWorker) {
        if (options.isWorker) this.report.end();
        this.onEnd();
        throw error;
      }
      this.hasLoadFailure = true;
      console.error("\n Exception during run:", error);
    };
  }

  /** Runs the tests by way of mocha's own `run`, and returns its runner. */
  run(run, done) {
    const { options, suite } = this.mocha;
    const bails = suite._bail;
    if (bails) {
      options.bail = false;
      for (const each of suitesIn(suite)) each._bail = false;
    }
    const runner = run.call(this.mocha, (failures, ...rest) => {
      this.finish();
      this.onEnd();
      const isCapped = this.hasLoadFailure || (bails && failures > 0);
      return done && done(isCapped ? 1 : failures, ...rest);
    });
    if (!(runner.isParallelMode && runner.isParallelMode())) this.listen(runner);
    runner.prependListener("end", () => this.finish()); // A reporter may exit there.
    return runner;
  }

  finish() {
    if (!this.waiting.size) this.report.end();
  }

  listen(runner) {
    const { report } = this;
    let hasPlanned = false;
    const plan = () => {
      if (!hasPlanned) this.plan(runner);
      hasPlanned = true;
    };
    // By then `.only` has been applied. Old versions come to the root suite before `run` returns.
    const runSuite = runner.runSuite;
    runner.runSuite = function (...args) {
      plan();
      return runSuite.apply(this, args);
    };
    if (runner.started) plan();
    runner.on("test", (test) => report.start(this.describe(test)));
    runner.on("pass", (test) => this.record(test, "passed"));
    runner.on("pending", (test) => this.record(test, "skipped"));
    runner.on("fail", (runnable, error) => this.recordFailure(runner, runnable, error));
  }

  /** Leaves out the tests that are not in question, and notes the rest. All files are loaded: any may set others up. */
  plan(runner) {
    const root = this.mocha.suite;
    if (this.tests.only) {
      for (const suite of suitesIn(root)) suite.tests = suite.tests.filter((test) => this.tests.wants(this.describe(test)));
    }
    for (const test of selectedIn(root, runner)) this.waiting.add(this.describe(test).id);
  }

  /** mocha reports a hook that fails as if it were a test. Here it fails the tests that it is for. */
  recordFailure(runner, runnable, error) {
    if (runnable.type === "test") return this.record(runnable, "failed", messageOf(error));
    if (runnable.type !== "hook") return this.report.strayError(messageOf(error));
    const [, kind = "after all"] = /^"(\w+ \w+)" hook/.exec(runnable.title) || [];
    const affected = {
      "after each": () => [runner.test].filter(Boolean),
      "after all": () => selectedIn(runnable.parent, runner).filter((test) => !test.isPending()),
    };
    const unrun = () => affected["after all"]().filter((test) => this.waiting.has(this.describe(test).id));
    const tests = (affected[kind] || unrun)();
    const message = `${messageOf(error)} (in a "${kind}" hook)`;
    for (const test of tests) this.record(test, "failed", message);
    if (!tests.length) this.report.strayError(message);
    for (const test of kind === "after each" ? [] : selectedIn(runnable.parent, runner)) {
      if (test.isPending()) this.record(test, "skipped");
    }
  }

  record(test, status, message) {
    const described = this.describe(test);
    this.waiting.delete(described.id);
    this.report.result(described, status, message);
  }

  describe(test) {
    return this.tests.describe(test.file && resolve(test.file), test.titlePath());
  }
}

function suitesIn(suite) {
  return [suite, ...suite.suites.flatMap(suitesIn)];
}

/** Returns the tests in a suite that `--grep` lets run. */
function selectedIn(suite, runner) {
  const isSelected = (test) => (test.fullTitle().search(runner._grep) !== -1) !== Boolean(runner._invert);
  return suitesIn(suite).flatMap((each) => each.tests.filter(isSelected));
}

/** Makes each instance of Mocha report, but for one that a test makes. `mayBegin` says whether one may. */
function instrument(Mocha, mayBegin) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  let current = null;

  function runOf(mocha) {
    if (!current && !mocha.options.dryRun && mayBegin(mocha)) {
      const release = mocha.options.isWorker ? () => {} : claim(RUNNER);
      if (!mocha.options.parallel) hidePreload();
      current = new Run(mocha, () => {
        current = null;
        release();
      });
    }
    return current && current.mocha === mocha ? current : null;
  }

  Mocha.prototype.loadFiles = function (done) {
    const own = runOf(this);
    if (!own) return loadFiles.call(this, done);
    const { files } = this;
    for (const file of files) {
      const onFailure = own.loadFailureHandler(file);
      try {
        this.files = [file];
        loadFiles.call(this);
      } catch (error) {
        onFailure(error);
      } finally {
        this.files = files;
      }
    }
    if (done) done();
  };

  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function (...args) {
      const own = runOf(this);
      const { files } = this;
      if (!own || !files.length) return loadFilesAsync.apply(this, args);
      for (const file of files) {
        const onFailure = own.loadFailureHandler(file);
        this.files = [file];
        const loading = loadFilesAsync.apply(this, args);
        this.files = files;
        await loading.catch(onFailure);
      }
    };
  }

  Mocha.prototype.run = function (done) {
    const own = runOf(this);
    return own ? own.run(run, done) : run.call(this, done);
  };
}

function follow({ script, whenLoaded }) {
  const started = /\/bin\/_?mocha[^/]*$/.test(script) && versionOf("mocha", script);
  if (started && !isSupported(RUNNER, started, VERSIONS)) return;
  whenLoaded(LIBRARY, (Mocha, file) => {
    if (isSupported(RUNNER, versionOf("mocha", file), VERSIONS)) instrument(Mocha, () => !isInTest());
  });
}

function followWorker({ script, whenLoaded }) {
  if (/\/mocha\/lib\/nodejs\/worker\.c?js$/.test(script)) {
    whenLoaded(LIBRARY, (Mocha) => instrument(Mocha, (mocha) => mocha.options.isWorker));
  }
}

module.exports = { follow, followWorker };
