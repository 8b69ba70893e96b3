// mac_srt.mjs PACKAGE BWRAP LOG --settings FILE -- COMMAND...: srt as it is on a Mac, as far as Linux can imitate that.
//
// srt's own code makes the Seatbelt profile for the settings, which is added to LOG. The command then runs in
// bubblewrap, with the profile's writable folders, and on the host's network if the profile opens all of its loopback.

import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";

const [srt, bwrap, log, , file, , ...command] = process.argv.slice(2);
Object.defineProperty(process, "platform", { value: "darwin" });
const { SandboxManager, SandboxRuntimeConfigSchema } = await import(`${srt}/dist/index.js`);

const settings = SandboxRuntimeConfigSchema.parse(JSON.parse(readFileSync(file, "utf8")));
await SandboxManager.initialize(settings);
const profile = await SandboxManager.wrapWithSandbox("true", "/bin/sh");
appendFileSync(log, `${JSON.stringify(profile)}\n`);

const network = profile.includes('(remote ip "localhost:*")') ? [] : ["--unshare-net"];
const writable = settings.filesystem.allowWrite.flatMap((path) => ["--bind", path, path]);
const words = ["--unshare-user", "--ro-bind", "/", "/", "--dev", "/dev", ...writable, ...network, "--", ...command];
const env = { ...process.env, TMPDIR: process.env.CLAUDE_CODE_TMPDIR };
process.exit(spawnSync(bwrap, words, { stdio: "inherit", env }).status ?? 1);
