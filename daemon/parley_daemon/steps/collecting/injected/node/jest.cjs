// Follows jest, by adding a reporter to its configuration once that has been read.
//
// A reporter that is named on the command line would replace the project's own. jest also goes on after a failure, so
// that every test has a result.
"use strict";

const { join } = require("path");

const { claim, hidePreload } = require("./environment.cjs");
const { Report, Tests, escapePattern, isSupported, messageOf, versionOf } = require("./report.cjs");

const RUNNER = "jest";
const VERSIONS = [26, 30];
const STATUSES = { passed: "passed", failed: "failed" };

class Reporter {
  constructor() {
    this.tests = new Tests(RUNNER);
    this.runningFiles = new Map();
  }

  onRunStart() {
    this.release = claim(RUNNER);
    hidePreload();
    this.report = new Report(RUNNER);
  }

  onTestCaseStart({ path }, info) {
    const test = this.describe(path, info);
    if (this.tests.wants(test)) this.provisional(path).start(test);
  }

  /** This result may not be the last word: the test may be tried again, and an `afterAll` may fail. */
  onTestCaseResult({ path }, result) {
    this.record(this.provisional(path), path, result);
  }

  onTestResult({ path }, { testResults, testExecError }) {
    const error = testExecError && failureOfFile(testExecError);
    if (error && !testResults.length) {
      this.report.unloadable(this.tests.unitOf(path), error);
      return; // If its worker has crashed, the provisional report says in which test.
    }
    for (const result of testResults) {
      const hasFailedInHook = error && result.status === "passed";
      this.record(this.report, path, hasFailedInHook ? { ...result, status: "failed", failureMessages: [error] } : result);
    }
    if (this.runningFiles.has(path)) this.runningFiles.get(path).discard();
    this.runningFiles.delete(path);
  }

  onRunComplete(_contexts, { wasInterrupted, runExecError }) {
    if (!wasInterrupted && !runExecError) this.report.end();
    this.release();
  }

  describe(path, { ancestorTitles, title }) {
    return this.tests.describe(path, [...ancestorTitles, title]);
  }

  provisional(path) {
    if (!this.runningFiles.has(path)) this.runningFiles.set(path, Report.provisional(RUNNER));
    return this.runningFiles.get(path);
  }

  record(report, path, result) {
    const test = this.describe(path, result);
    const message = result.status === "todo" ? "todo" : messageOf((result.failureMessages || [])[0] || "");
    if (this.tests.wants(test)) report.result(test, STATUSES[result.status] || "skipped", message);
  }
}

/** Returns why a file has failed. jest puts a page of advice before a syntax error. */
function failureOfFile(error) {
  const text = messageOf(error.message ? { message: error.message } : error.stack || error);
  return (text.match(/\bSyntaxError: .*/) || [text])[0] || "The file has failed.";
}

function withReporter(read) {
  const tests = new Tests(RUNNER);
  const reporters = [...(read.globalConfig.reporters || [["default", {}]]), [__filename, {}]];
  const globalConfig = { ...read.globalConfig, reporters, bail: 0 };
  let configs = read.configs;
  if (tests.only) {
    const files = [...tests.units].map((unit) => escapePattern(join(tests.root, unit)));
    const otherFiles = `^(?!(?:${files.join("|")})$)`;
    configs = configs.map((config) =>
      Object.freeze({ ...config, testPathIgnorePatterns: [...config.testPathIgnorePatterns, otherFiles] }),
    );
    globalConfig.testNamePattern = globalConfig.testNamePattern || tests.namePattern();
    globalConfig.passWithNoTests = true;
    globalConfig.coverageThreshold = undefined;
  }
  return { ...read, configs, globalConfig: Object.freeze(globalConfig) };
}

function follow({ script, whenLoaded }) {
  const started = script.endsWith("/bin/jest.js") && versionOf("jest", script);
  if (started && !isSupported(RUNNER, started, VERSIONS)) return;
  whenLoaded(/\/jest-config\/build\/index\.js$/, (exports, file) => {
    const { readConfigs } = exports;
    exports.readConfigs = (...args) => {
      const read = readConfigs(...args);
      return isSupported(RUNNER, versionOf("jest-config", file), VERSIONS) ? read.then(withReporter) : read;
    };
  });
}

// jest loads this file as the reporter.
module.exports = Object.assign(Reporter, { follow });
