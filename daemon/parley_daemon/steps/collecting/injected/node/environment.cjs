// Marks what a test runner starts, so that its workers are told from the runs that its tests make of their own.
"use strict";

const path = require("path");

const FOLDER = path.resolve(__dirname, "../..");
const WRAPPERS = path.join(FOLDER, "bin");
const IN_TEST = "PARLEY_IN_TEST";

function isInTest() {
  return IN_TEST in process.env;
}

/** Returns whether this is a thread or a child of that runner's process. */
function isWorkerOf(runner) {
  return [process.pid, process.ppid].some((pid) => process.env[IN_TEST] === `${runner}:${pid}`);
}

/** Marks all that this process starts as the runner's. Returns a function that takes the mark away. */
function claim(runner) {
  process.env[IN_TEST] = `${runner}:${process.pid}`;
  return () => delete process.env[IN_TEST];
}

/** Keeps the preload from what the tests start. A program that may not read it, as under `--permission`, would fail. */
function hidePreload() {
  const env = process.env;
  const option = `--require "${path.join(__dirname, "preload.cjs").replace(/["\\]/g, "\\$&")}"`;
  const rest = (env.NODE_OPTIONS || "").split(option).join("").trim();
  if (rest) env.NODE_OPTIONS = rest;
  else delete env.NODE_OPTIONS;
  if (env.PATH) env.PATH = env.PATH.split(`${WRAPPERS}:`).join("");
}

module.exports = { FOLDER, WRAPPERS, claim, hidePreload, isInTest, isWorkerOf };
