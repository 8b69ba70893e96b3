// The real vscode-jsonrpc, unchanged, through `parley connect`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { test } from "node:test";
import * as rpc from "vscode-jsonrpc/node";

import type { Answer, Job, ServerHello } from "../src/index.js";

test("an LSP-style library shakes hands, asks, hears progress and cancels", async (context) => {
  const child = spawn("parley", ["connect"]);
  const daemon = rpc.createMessageConnection(child.stdout, child.stdin);
  context.after(() => child.stdin.end());
  daemon.listen();

  assert.deepEqual(await daemon.sendRequest("ping"), { pong: true });
  const { session_id } = await daemon.sendRequest<ServerHello>("initialize", {
    client: { name: "lsp", version: "1" },
    protocol: { min: "1.0.0", preferred: "1.2.0" },
    capabilities: { agents: "1.0.0", jobs: "1.0.0" },
  });
  await daemon.sendRequest("ready", { session_id });
  const answer = await daemon.sendRequest<Answer>("agents.run", { agent: "echo", prompt: "한글 🙂" });
  assert.equal(answer.text, "한글 🙂");

  const heard = new Promise<{ text: string }>((resolve) => daemon.onNotification("progress", resolve));
  await daemon.sendRequest<Job>("jobs.watch", { job_id: answer.job_id });
  assert.equal((await heard).text, "한글 🙂");

  const source = new rpc.CancellationTokenSource();
  const slow = daemon.sendRequest("agents.run", { agent: "fake", prompt: "!sleep 50" }, source.token);
  source.cancel();
  await assert.rejects(slow, { code: 1007 });
});
