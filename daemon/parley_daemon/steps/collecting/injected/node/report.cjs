// Writes a runner's events in the form of `events.py`, and knows which tests are in question.
"use strict";

// These are taken now, since a test may replace them.
const { closeSync, openSync, readFileSync, realpathSync, unlinkSync, writeSync } = require("fs");
const { dirname, join, relative } = require("path");
const { stringify } = JSON;
const { random } = Math;

const { FOLDER } = require("./environment.cjs");

const ID_CHARACTERS = 900;
const MESSAGE_CHARACTERS = 2000;
const SEPARATOR = " > ";
const OUTSIDE_TESTS = "code outside the tests";

/** The events of one run. They have a file of their own, and each is written as it happens. */
class Report {
  constructor(runner) {
    this.path = join(FOLDER, "events", `${process.pid}-${random().toString(36).slice(2)}.jsonl`);
    this.unwritten = "";
    this.write("begin", { runner });
  }

  /**
   * Returns a report for what is known while a file of tests runs, to be discarded once that has its final results.
   * So it counts only after a crash or a hang.
   */
  static provisional(runner) {
    const report = new Report(runner);
    report.end();
    return report;
  }

  start(test) {
    this.write("start", test);
  }

  result(test, status, message = "") {
    this.write("result", { ...test, status, message: clean(message, MESSAGE_CHARACTERS) });
  }

  unloadable(unit, message) {
    this.write("unloadable", { unit, message: clean(message, MESSAGE_CHARACTERS) });
  }

  /** Tells of an error that fails the run and belongs to no test, such as a rejection that nothing has handled. */
  strayError(message) {
    this.unloadable(OUTSIDE_TESTS, message);
  }

  end() {
    this.write("end");
  }

  discard() {
    attempt(() => closeSync(this.descriptor));
    attempt(() => unlinkSync(this.path));
  }

  /** Writes an event. While a test has replaced the file system, as mock-fs does, it waits for the next one. */
  write(event, fields) {
    this.unwritten += `${stringify({ event, ...fields })}\n`;
    attempt(() => {
      if (this.descriptor === undefined) this.descriptor = openSync(this.path, "a");
      writeSync(this.descriptor, this.unwritten);
      this.unwritten = "";
    });
  }
}

/** Names a runner's tests, and tells which of them to run. */
class Tests {
  constructor(runner) {
    const { root, only } = JSON.parse(readFileSync(join(FOLDER, `${runner}.json`), "utf8"));
    this.root = realpathSync(root);
    /** The tests in question, or null if all are. */
    this.only = only;
    this.ids = new Set((only || []).map((test) => test.id));
    this.units = new Set((only || []).map((test) => test.unit));
    this.unitsByFile = new Map();
  }

  /** Returns a file's path from the repository's root. */
  unitOf(file) {
    if (!this.unitsByFile.has(file)) {
      this.unitsByFile.set(file, relative(this.root, attempt(() => realpathSync(file)) || file));
    }
    return this.unitsByFile.get(file);
  }

  /** Returns the fields that name a test. `titles` are those of its suites, and then its own. */
  describe(file, titles) {
    const unit = file ? this.unitOf(file) : "";
    const id = clean(titles.length ? `${unit}::${titles.join(SEPARATOR)}` : unit, ID_CHARACTERS);
    return { id, name: clean(titles.length ? titles[titles.length - 1] : unit, ID_CHARACTERS), unit, file: unit || null };
  }

  wants(test) {
    return !this.only || this.ids.has(test.id);
  }

  /** Returns whether a file has a test in question. */
  wantsFile(file) {
    return !this.only || this.units.has(this.unitOf(file));
  }

  /** Returns whether one of a test's subtests is in question. */
  wantsSubtestOf(test) {
    return !this.only || this.only.some(({ id }) => id.startsWith(test.id + SEPARATOR));
  }

  /** Returns a pattern for the full names of the tests in question. Runners join titles with a space or with " > ". */
  namePattern() {
    const names = this.only.map(({ id, unit }) => {
      const titles = escapePattern(id.slice(`${unit}::`.length)).split(SEPARATOR);
      return titles.join(" (?:> )?").replace(/\uFFFD/g, "[^]") + (id.length < ID_CHARACTERS ? "\\s*$" : "");
    });
    return `(?:^|\\s)(?:${[...new Set(names)].join("|")})`;
  }
}

/** Returns whether a version is among those that Parley follows. If not, a report says so. */
function isSupported(runner, version, [oldest, newest]) {
  const major = parseInt(version, 10);
  if (major >= oldest && major <= newest) return true;
  const message = `Parley follows ${runner} ${oldest} to ${newest}, and this is ${version}.`;
  new Report(runner).write("unsupported", { message });
  return false;
}

/** Returns the version of the package of that name to which a file belongs, or undefined if it is another's. */
function versionOf(name, file) {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = attempt(() => JSON.parse(readFileSync(join(folder, "package.json"), "utf8")));
    if (manifest && manifest.name) return manifest.name === name ? String(manifest.version) : undefined;
  }
  return undefined;
}

/** Returns what was thrown, as text and without its stack. */
function messageOf(error) {
  const text = attempt(() => {
    if (!error || typeof error.message !== "string") return String(error);
    return error.name ? `${error.name}: ${error.message}` : error.message;
  });
  return (text || "").split(/\n\s+at |\nRequire stack:/)[0];
}

function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Returns the start of a text, with no half of a surrogate pair, which is not valid in an event. */
function clean(text, characters) {
  return String(text)
    .slice(0, characters)
    .replace(/\p{Surrogate}/gu, "\uFFFD");
}

/** Returns what a function returns, or undefined if it throws. Collecting must not fail a check. */
function attempt(action) {
  try {
    return action();
  } catch (error) {
    return undefined;
  }
}

module.exports = { Report, Tests, attempt, escapePattern, isSupported, messageOf, versionOf };
