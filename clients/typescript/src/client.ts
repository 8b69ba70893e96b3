import { resolve } from "node:path";

import { Connection, type CallOptions } from "./connection.js";
import { homeFolder, openSocket, startDaemon } from "./daemon.js";
import { ParleyError } from "./errors.js";
import { CAPABILITIES, PROTOCOLS } from "./protocol.js";
import type { Answer, Applied, Delegation, Methods, PatchPage, ServerHello } from "./protocol.js";

export type { CallOptions };

const ATTEMPTS = 4;

export interface ClientOptions {
  /** Default: PARLEY_HOME, or ~/.parley. */
  home?: string;
  /** The command that starts the daemon, or false never to start it. Default: `parleyd` on PATH. */
  daemon?: string | false;
  /** Overrides for the Client Hello, such as `env`, `required`, `max_access` or `roots`. */
  hello?: Partial<Methods["initialize"]["params"]>;
}

/** A method's parameters, less the one that is given by position. */
type Options<M extends keyof Methods, Given extends string> = Partial<Omit<Methods[M]["params"], Given>> & CallOptions;

interface Session {
  connection: Connection;
  hello: ServerHello;
}

/** Connects on first use, starts the daemon if there is none, and connects anew after it restarts. */
export class Client {
  readonly #options: ClientOptions;
  #session: Promise<Session | undefined> = Promise.resolve(undefined);

  constructor(options: ClientOptions = {}) {
    this.#options = options;
  }

  /** What was negotiated. */
  async connect(): Promise<ServerHello> {
    return (await this.#join()).hello;
  }

  /** Any method of the protocol. A request that was cut off is never sent again. */
  async call<M extends keyof Methods>(
    method: M,
    params: Methods[M]["params"],
    options?: CallOptions,
  ): Promise<Methods[M]["result"]> {
    const { connection } = await this.#join();
    return (await connection.call(method, params, options)) as Methods[M]["result"];
  }

  /** `agents.run`, in the current folder unless `cwd` says otherwise. */
  ask(prompt: string, options: Options<"agents.run", "prompt"> = {}): Promise<Answer> {
    const { signal, onProgress, cwd = ".", ...params } = options;
    return this.call("agents.run", { ...params, prompt, cwd: cwd && resolve(cwd) }, { signal, onProgress });
  }

  /** `delegation.start`, in the current folder unless `cwd` says otherwise. */
  delegate(task: string, options: Options<"delegation.start", "task"> = {}): Promise<Delegation> {
    const { signal, onProgress, cwd = ".", ...params } = options;
    return this.call("delegation.start", { ...params, task, cwd: resolve(cwd) }, { signal, onProgress });
  }

  /** The whole patch of a candidate, or of a delegation's best one. */
  async diff(job_id: string): Promise<string> {
    let patch = "";
    for (let offset: number | null = 0; offset !== null; ) {
      const page: PatchPage = await this.call("delegation.diff", { job_id, offset });
      patch += page.patch;
      offset = page.next_offset;
    }
    return patch;
  }

  /** Merges that patch into the checkout, all or nothing. */
  apply(job_id: string): Promise<Applied> {
    return this.call("delegation.apply", { job_id });
  }

  undo(job_id: string): Promise<Applied> {
    return this.call("delegation.undo", { job_id });
  }

  async close(): Promise<void> {
    await (await this.#session)?.connection.close();
  }

  /** Each caller queues behind the last, so that concurrent calls share one session. */
  #join(): Promise<Session> {
    const next = this.#session.then((session) => (session?.connection.isOpen ? session : this.#open()));
    this.#session = next.catch(() => undefined);
    return next;
  }

  async #open(): Promise<Session> {
    const { daemon = "parleyd" } = this.#options;
    const home = homeFolder(this.#options.home);
    let reason = "";
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const socket = await openSocket(home);
      if (!socket) {
        if (daemon === false || reason) break;
        reason = await startDaemon(home, daemon);
        continue;
      }
      const connection = new Connection(socket);
      try {
        return { connection, hello: await this.#shakeHands(connection) };
      } catch (error) {
        await connection.close();
        if (!(error instanceof ParleyError && error.errorType === "interrupted")) throw error; // else it was just leaving
      }
    }
    throw ParleyError.failure("unavailable", reason || "The daemon is not running.", "Run `parley daemon start`.");
  }

  async #shakeHands(connection: Connection): Promise<ServerHello> {
    const hello = (await connection.call("initialize", {
      client: { name: "parley-typescript", version: PROTOCOLS.at(-1) },
      protocol: { min: PROTOCOLS[0], preferred: PROTOCOLS.at(-1) },
      capabilities: Object.fromEntries(CAPABILITIES.map((name) => [name, "1.0.0"])),
      env: process.env,
      ...this.#options.hello,
    })) as ServerHello;
    await connection.call("ready", { session_id: hello.session_id });
    return hello;
  }
}
