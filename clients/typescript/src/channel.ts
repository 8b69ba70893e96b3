/** A client's session with the daemon. It is opened anew when it is lost, and a request that was cut off goes on there. */

import { randomUUID } from "node:crypto";

import { Connection, Disconnected } from "./connection.js";
import { homeFolder, openSocket, startDaemon } from "./daemon.js";
import { withDefaults } from "./defaults.js";
import { ParleyError } from "./errors.js";
import { REPEATS, RESULTS } from "./facts.js";
import type { CallOptions, ClientOptions } from "./options.js";
import { CAPABILITIES, PROTOCOLS, type Progress, type ServerHello } from "./protocol.js";

const MOST_TRIES = 4;
const STALL_MILLISECONDS = 5000;
const METHOD_NOT_FOUND = -32601;
const MISSING_CAPABILITY = -32002;
const STREAMING = "1.4.0";
const UPDATE = "Update Parley, and run `parley daemon stop` once its jobs are done.";

export interface Session {
  connection: Connection;
  hello: ServerHello;
}

/** Sends requests. One that starts a job gets an idempotency key, so that sending it again starts nothing twice. */
export class Channel {
  readonly #options: ClientOptions;
  #session: Promise<Session | undefined> = Promise.resolve(undefined);

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** Returns the open session, or opens one. Callers take turns, so that concurrent calls share a session. */
  session(): Promise<Session> {
    const next = this.#session.then((session) => (session?.connection.isOpen ? session : openSession(this.#options)));
    this.#session = next.catch(() => undefined);
    return next;
  }

  async close(): Promise<void> {
    await (await this.#session)?.connection.close();
  }

  async send(method: string, params: object, options: CallOptions = {}): Promise<unknown> {
    let session = await this.session();
    if (options.labels || options.idempotency_key) requireStreaming(session.hello, "labels or idempotency keys");
    const idempotency_key = options.idempotency_key ?? (REPEATS[method] === "with_key" ? randomUUID() : undefined);
    const onProgress = options.onProgress && withoutRepeatedText(options.onProgress);
    for (let tries = 1; ; tries++) {
      const sentAt = performance.now();
      try {
        const result = await session.connection.call(method, params, { ...options, idempotency_key, onProgress: onProgress?.() });
        return withDefaults(result, RESULTS[method]);
      } catch (error) {
        if (!(error instanceof ParleyError)) throw error;
        // The daemon drops a client that stalls, as under Ctrl-Z, and that may happen any number of times.
        if (performance.now() - sentAt > STALL_MILLISECONDS) tries = 1;
        const successor = tries < MOST_TRIES ? await this.#successor(method, error, session) : undefined;
        // Only the protocol's methods pass the type check, so a daemon that lacks one is older than this client.
        if (error.code === METHOD_NOT_FOUND) error.data.suggestion ??= mayBeOlder(session.hello);
        if (!successor) throw error;
        session = successor;
      }
    }
  }

  /** Returns a new session in which the request can safely be sent again, or undefined if its error stands. */
  async #successor(method: string, error: ParleyError, { connection, hello }: Session): Promise<Session | undefined> {
    if (error.data.stopping && this.#options.daemon !== false) {
      await connection.waitForEnd();
      return connection.wasClosedHere ? undefined : this.session();
    }
    const hasKey = REPEATS[method] === "with_key" && speaksStreaming(hello);
    const isLost = error instanceof Disconnected && !connection.wasClosedHere;
    if (!isLost || !(hasKey || REPEATS[method] === "safe")) return undefined;
    const successor = await this.session().catch(() => undefined);
    return successor && (!hasKey || speaksStreaming(successor.hello)) ? successor : undefined;
  }
}

/** Connects and shakes hands. A daemon may be just leaving, so this makes a few attempts. */
export async function openSession(options: ClientOptions): Promise<Session> {
  const { daemon = "parleyd" } = options;
  const home = homeFolder(options.home);
  let reason = "";
  for (let attempt = 0; attempt < MOST_TRIES; attempt++) {
    const socket = await openSocket(home);
    if (!socket) {
      if (daemon === false || reason) break;
      reason = await startDaemon(home, daemon);
      continue;
    }
    const connection = new Connection(socket);
    try {
      return { connection, hello: await shakeHands(connection, options) };
    } catch (error) {
      await connection.close();
      if (!(error instanceof Disconnected)) throw error;
    }
  }
  throw ParleyError.failure("unavailable", reason || "The daemon is not running.", "Run `parley daemon start`.");
}

export function requireStreaming(hello: ServerHello, feature: string): void {
  if (!speaksStreaming(hello)) {
    throw new ParleyError(MISSING_CAPABILITY, `This daemon has no ${feature}.`, { suggestion: mayBeOlder(hello) });
  }
}

/** Returns what makes the listener for each try. A new `jobs.watch` sends text that has been passed on already. */
function withoutRepeatedText(onProgress: (progress: Progress) => void): () => (progress: Progress) => void {
  let passedOn = 0;
  return () => {
    let position = 0;
    return (progress) => {
      if (!progress.text) return onProgress(progress);
      const text = progress.text.slice(passedOn - position);
      position += progress.text.length;
      passedOn += text.length;
      if (text) onProgress({ ...progress, text });
    };
  };
}

function speaksStreaming(hello: ServerHello): boolean {
  return PROTOCOLS.slice(PROTOCOLS.indexOf(STREAMING)).some((version) => version === hello.protocol);
}

function mayBeOlder(hello: ServerHello): string {
  return `The daemon (${hello.server.version}) may be older than this client. ${UPDATE}`;
}

async function shakeHands(connection: Connection, options: ClientOptions): Promise<ServerHello> {
  const min = options.hello?.own_jobs_only ? STREAMING : PROTOCOLS[0]; // an older daemon would ignore that limit
  const hello = (await connection.call("initialize", {
    client: { name: "parley-typescript", version: PROTOCOLS.at(-1) },
    protocol: { min, preferred: PROTOCOLS.at(-1) },
    capabilities: Object.fromEntries(CAPABILITIES.map((name) => [name, "1.0.0"])),
    env: process.env,
    ...options.hello,
  })) as ServerHello;
  await connection.call("ready", { session_id: hello.session_id });
  return withDefaults(hello, "ServerHello");
}
