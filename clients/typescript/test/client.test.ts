// Against the real daemon, in the throwaway world that tests/client/test_other_languages.py sets up.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, test } from "node:test";

import { Client, ParleyError, type Progress } from "../src/index.js";

const client = new Client();
after(() => client.close());

test("with starting off, a missing daemon is an error", async () => {
  await assert.rejects(new Client({ daemon: false }).connect(), { errorType: "unavailable" });
  await assert.rejects(new Client({ daemon: "absent" }).connect(), /Could not run absent/);
});

test("concurrent first calls start one daemon and share one session", async () => {
  const answers = await Promise.all(["a", "b"].map((text) => client.ask(text, { agent: "echo" })));
  assert.deepEqual(answers.map((answer) => answer.text), ["a", "b"]);
  assert.equal((await client.call("daemon.status", {})).clients, 1);
  assert.deepEqual((await client.connect()).declined, {});
});

test("long text, line separators and half an emoji survive", async () => {
  const text = "한\u2028🙂".repeat(100_000);
  assert.equal((await client.ask(`${text}\ud83d`, { agent: "echo" })).text, `${text}\ufffd`);
});

test("errors are typed", async () => {
  const error: unknown = await client.ask("!say half\n!complain HTTP 401\n!exit 1", { agent: "fake" }).catch((e) => e);
  assert.ok(error instanceof ParleyError);
  assert.deepEqual([error.code, error.errorType, error.partialText], [1002, "authentication", "half"]);
  await assert.rejects(new Client({ hello: { required: ["telepathy"] } }).connect(), { code: -32002, errorType: "protocol" });
});

test("progress names the job, and aborting cancels it", async () => {
  const controller = new AbortController();
  let job_id = "";
  const onProgress = (progress: Progress) => {
    job_id = progress.job_id;
    if (progress.activity === "answering") controller.abort();
  };
  const asked = client.ask("!say half\n!sleep 50", { agent: "fake", signal: controller.signal, onProgress });
  await assert.rejects(asked, { name: "AbortError" });
  const job = await client.call("jobs.get", { job_id, wait: 30 });
  assert.deepEqual([job.status, job.text], ["cancelled", "half"]);
});

test("a call cut off by a crash fails, and the next one starts a new daemon", async () => {
  const { pid } = await client.call("daemon.status", {});
  const onProgress = (progress: Progress) => progress.activity === "answering" && process.kill(pid, "SIGKILL");
  await assert.rejects(client.ask("!say a\n!sleep 50", { agent: "fake", onProgress }), { errorType: "interrupted" });
  assert.notEqual((await client.call("daemon.status", {})).pid, pid);
});

test("a request that a crash cut off gets the job that it had started, and starts no other", async () => {
  const { pid } = await client.call("daemon.status", {});
  const labels = { test: "crash" };
  const onProgress = (progress: Progress) => progress.activity === "waiting" && process.kill(pid, "SIGKILL");
  const error: unknown = await client.ask("!wait 50", { agent: "demo", labels, onProgress }).catch((e) => e);
  assert.ok(error instanceof ParleyError);
  assert.deepEqual((await client.jobs({ labels })).jobs.map((job) => job.job_id), [error.data.job_id]);
});

test("requests ride out a graceful restart, and a subscription sees each of their jobs end once", async () => {
  const labels = { test: "restart" };
  const changes = await client.subscribe({ labels });
  await client.connect();
  const stopping = client.call("daemon.shutdown").catch(() => undefined);
  const answers = await Promise.all(["a", "b"].map((text) => client.ask(text, { agent: "echo", labels })));
  await stopping;
  const ended = [];
  for await (const { job } of changes) {
    if (job.ended_at && ended.push(job.job_id) === answers.length) break;
  }
  assert.deepEqual(ended.sort(), answers.map((answer) => answer.job_id).sort());
});

test("a job is steered, and a refusal has its type", async () => {
  const { job_id } = await client.start("!wait 50", { agent: "demo" });
  await client.steer(job_id, "!answer steered");
  assert.equal((await client.job(job_id, { wait: 30 })).text, "steered");
  await assert.rejects(client.steer(job_id, "late"), { errorType: "not_running" });
});

test("a cancelled job is resumed under its id, and one that has completed is refused", async () => {
  const { job_id } = await client.start(`!wait ${resolve("go")}\n!say whole`, { agent: "fake" });
  assert.ok((await client.cancel(job_id)).resumable);
  writeFileSync("go", "");
  assert.equal((await client.resume(job_id)).job_id, job_id);
  assert.equal((await client.job(job_id, { wait: 30 })).text, "whole");
  await assert.rejects(client.resume(job_id), /was not cut short/);
  rmSync("go");
});

test("a method that the daemon lacks says that the daemon may be older", async () => {
  const error: unknown = await client.call("jobs.future" as "jobs.resume", { job_id: "last" }).catch((e) => e);
  assert.ok(error instanceof ParleyError);
  assert.match(error.suggestion, /^The daemon \([\d.]+\) may be older than this client/);
});

test("a delegated patch is fetched, applied and undone", async () => {
  execFileSync("git", ["init", "-q"]);
  const { best } = await client.delegate("!shell echo text > made\n!say done", { agents: ["fake"] });
  assert.ok(best);
  assert.match(await client.diff(best), /^\+text$/m);
  assert.deepEqual((await client.apply(best)).files, ["made"]);
  await client.undo(best);
  assert.ok(!existsSync("made"));
});

test("a change is verified, and its result is read again", async () => {
  execFileSync("git", ["init", "-q"]);
  writeFileSync("wanted", "");
  const { job_id, evidence } = await client.verify({ check: "test -e wanted" });
  rmSync("wanted");
  assert.equal(evidence?.verdict, "proved");
  assert.deepEqual((await client.verification(job_id)).evidence, evidence);
});

test("a job is started, watched in increments, found and deleted", async () => {
  const { job_id } = await client.start("!say one\n!sleep 0.3\n!say quokka", { agent: "fake" });
  let text = "";
  const watched = await client.watch(job_id, (progress) => (text += progress.text ?? ""));
  assert.equal(watched.status, "completed");
  assert.equal(text, (await client.job(job_id)).text);
  assert.equal((await client.events(job_id)).events.at(-1)?.kind, "end");
  assert.equal((await client.cancel(job_id)).status, "completed");
  assert.deepEqual((await client.jobs({ search: "quokka" })).jobs.map((job) => job.job_id), [job_id]);
  assert.deepEqual((await client.delete(job_id)).job_ids, [job_id]);
  assert.ok((await client.usage()).agents.length);
  assert.ok((await client.agents()).agents.some((agent) => agent.name === "echo"));
});

test("a conversation takes attachments, and is listed, read and removed", async () => {
  const attachments = [{ name: "a.log", text: "the log" }];
  assert.match((await client.ask("why", { agent: "echo", conversation: "logs", attachments })).text, /the log/);
  assert.deepEqual((await client.conversations()).conversations.map((each) => each.name), ["logs"]);
  assert.equal((await client.conversation("logs")).turns.length, 1);
  assert.equal((await client.removeConversation("logs")).job_ids.length, 1);
});

test("an answer fits its schema, or is a typed failure", async () => {
  const schema = { type: "object", required: ["safe"] };
  assert.deepEqual((await client.ask('!say {"safe": true}', { agent: "fake", schema })).data, { safe: true });
  await assert.rejects(client.ask("!say no", { agent: "fake", schema }), { errorType: "invalid_answer" });
});

test("panels answer, meet and review", async () => {
  const { job_id, responses } = await client.askPanel("!say yes", { agents: ["fake", "echo"] });
  assert.deepEqual(Object.keys(responses ?? {}), ["fake", "echo"]);
  assert.equal((await client.panel(job_id)).job.status, "completed");
  assert.equal((await client.meet("Go?", { agents: ["fake", "echo"], max_rounds: 1 })).rounds?.length, 1);
  assert.deepEqual((await client.review({ agents: ["fake"] })).findings, []);
  assert.deepEqual((await client.dismissals()).findings, []);
  await assert.rejects(client.dismiss("absent"), ParleyError);
});
