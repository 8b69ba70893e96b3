/** Finds the daemon's socket, and starts the daemon when nothing listens there. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { crc32 } from "node:zlib";

import { ParleyError } from "./errors.js";

const SOCKET_PATH_BYTES = 103;

export function homeFolder(given?: string): string {
  return resolve((given || process.env.PARLEY_HOME || "~/.parley").replace(/^~(?=\/|$)/, homedir));
}

/** Connects to the daemon's socket. The result is undefined when no daemon is listening. */
export async function openSocket(home: string): Promise<Socket | undefined> {
  if (!process.getuid) throw ParleyError.failure("unavailable", "Parley needs Unix sockets.", "Run it under WSL.");
  if (!existsSync(home)) return undefined;
  const uid = process.getuid();
  const long = join(realpathSync(home), "parleyd.sock");
  const short = `/tmp/parley-${uid}/${crc32(long).toString(16).padStart(8, "0")}.sock`;
  const path = Buffer.byteLength(long) <= SOCKET_PATH_BYTES ? long : short;
  const owners = [dirname(path), path].map((each) => lstatSync(each, { throwIfNoEntry: false })?.uid);
  if (owners.includes(undefined)) return undefined;
  if (owners.some((owner) => owner !== uid)) {
    throw ParleyError.failure("forbidden", `${path} belongs to another user.`, "Set PARLEY_HOME to a path of your own.");
  }
  const socket = connect(path);
  return once(socket, "connect").then(() => socket, () => undefined);
}

/** Starts a daemon. Resolves with an empty text once one is listening, or else with the reason why none is. */
export async function startDaemon(home: string, command: string): Promise<string> {
  // A relative entry would find a `parleyd` in the project.
  const PATH = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute).join(delimiter);
  const env = { ...process.env, PATH, PARLEY_HOME: home, PARLEY_RUN_FOLDER: undefined };
  const starter = spawn(command, ["--on-demand"], { cwd: "/", env, detached: true, stdio: ["ignore", "ignore", "pipe"] });
  try {
    await once(starter, "spawn");
  } catch {
    throw ParleyError.failure("unavailable", `Could not run ${command}.`, "Install Parley, or set the `daemon` option.");
  }
  return (await text(starter.stderr)).trim();
}
