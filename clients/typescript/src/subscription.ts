/** Every job's changes, as an iterator that outlasts lost connections and restarts of the daemon. */

import { setTimeout as sleep } from "node:timers/promises";

import { openSession, requireStreaming } from "./channel.js";
import { type Connection, Disconnected } from "./connection.js";
import { withDefaults } from "./defaults.js";
import { ParleyError } from "./errors.js";
import type { ClientOptions, Params, Subscription } from "./options.js";
import type { JobChange, Subscribed } from "./protocol.js";

const MOST_UNREAD = 1000;
const RETRY_MILLISECONDS = 250;

/** After a crash it starts a new daemon, as any call would. After a stop, it waits until someone else does. */
export class Follower implements Subscription {
  cursor = 0;
  readonly #options: ClientOptions;
  readonly #params: Params<"jobs.subscribe">;
  #connection: Connection | undefined;
  #unread: JobChange[] = [];
  #wake = () => {};
  #wasStopped = false;
  #isClosed = false;

  constructor(options: ClientOptions, params: Params<"jobs.subscribe">) {
    this.#options = options;
    this.#params = params;
  }

  async open(after = this.#params.after): Promise<void> {
    const { connection, hello } = await openSession(this.#wasStopped ? { ...this.#options, daemon: false } : this.#options);
    const unread: JobChange[] = [];
    this.#wasStopped = false;
    connection.listen((method, params) => {
      if (method === "daemon.stopping") this.#wasStopped = true;
      if (method === "jobs.changed" && unread.push(params as JobChange) > MOST_UNREAD) connection.pause();
      this.#wake();
    });
    try {
      requireStreaming(hello, "stream of changes");
      this.cursor = ((await connection.call("jobs.subscribe", { ...this.#params, after })) as Subscribed).cursor;
    } catch (error) {
      await connection.close();
      throw error;
    }
    this.#connection = connection;
    this.#unread = unread;
    void connection.closed.then(() => {
      this.#connection = undefined;
      this.#wake();
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#connection?.close();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<JobChange> {
    try {
      while (!this.#isClosed) {
        const change = this.#unread.shift();
        if (change) {
          this.cursor = change.cursor;
          yield withDefaults(change, "JobChange");
        } else if (this.#connection) {
          this.#connection.resume();
          await new Promise<void>((resolve) => (this.#wake = resolve));
        } else {
          await this.open(this.cursor).catch(waitIfAbsent);
        }
      }
    } finally {
      await this.close();
    }
  }
}

async function waitIfAbsent(error: unknown): Promise<void> {
  const isAbsent = error instanceof Disconnected || (error instanceof ParleyError && error.errorType === "unavailable");
  if (!isAbsent) throw error;
  await sleep(RETRY_MILLISECONDS);
}
