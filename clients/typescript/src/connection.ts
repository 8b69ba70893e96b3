/** One connection to the daemon: requests out, and each reply back to whoever waits for it. */

import type { Socket } from "node:net";

import { ParleyError } from "./errors.js";
import type { CallOptions } from "./options.js";
import type { Progress } from "./protocol.js";

const MESSAGE_BYTES = 32 * 1024 * 1024;

interface Waiter extends CallOptions {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

interface Incoming {
  id?: number | null;
  method?: string;
  params?: Progress;
  result?: unknown;
  error?: { code: number; message: string; data?: Record<string, unknown> };
}

/** The daemon went away. A request that was under way may have been acted on. */
export class Disconnected extends ParleyError {}

export class Connection {
  wasClosedHere = false;
  readonly closed: Promise<void>;
  readonly #socket: Socket;
  readonly #waiting = new Map<unknown, Waiter>();
  #onNotification: ((method: string, params: unknown) => void) | undefined;
  #nextId = 1;
  #unfinished = "";

  constructor(socket: Socket) {
    this.#socket = socket.setEncoding("utf8").unref();
    socket.on("data", (chunk: string) => this.#onData(chunk));
    socket.on("error", () => socket.destroy());
    this.closed = new Promise<void>((resolve) => socket.once("close", () => resolve())).then(() => this.#failAll(lost()));
  }

  get isOpen(): boolean {
    return this.#socket.writable;
  }

  async call(method: string, params: unknown, options: CallOptions = {}): Promise<unknown> {
    const { signal, onProgress, idempotency_key, labels } = options;
    signal?.throwIfAborted();
    const id = this.#nextId++;
    this.#send({ id, method, params, metadata: { progress: onProgress && true, idempotency_key, labels } });
    const abort = () => {
      if (this.isOpen) this.#send({ method: "$/cancelRequest", params: { id } });
      this.#waiting.get(id)?.reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort, { once: true });
    this.#socket.ref(); // only a call under way keeps the program alive
    try {
      return await new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject, onProgress }));
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#waiting.delete(id);
      if (this.#waiting.size === 0 && this.isOpen && !this.#onNotification) this.#socket.unref();
    }
  }

  /** Hands each notification but `progress` to `onNotification`, and keeps the program alive for them. */
  listen(onNotification: (method: string, params: unknown) => void): void {
    this.#onNotification = onNotification;
    this.#socket.ref();
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  /** Resolves once the daemon has hung up, and keeps the program alive until then. */
  waitForEnd(): Promise<void> {
    this.listen(() => {});
    return this.closed;
  }

  close(): Promise<void> {
    this.wasClosedHere = true;
    this.#socket.ref().destroySoon();
    return this.closed;
  }

  #send(message: object): void {
    const line = JSON.stringify({ jsonrpc: "2.0", ...message });
    if (Buffer.byteLength(line) > MESSAGE_BYTES) {
      throw ParleyError.failure("too_large", `The request is larger than ${MESSAGE_BYTES} bytes.`, "Send less.");
    }
    if (!this.isOpen) throw lost();
    this.#socket.write(`${line}\n`);
  }

  // Not readline, which would also break a line at U+2028 inside a string.
  #onData(chunk: string): void {
    const lines = chunk.split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    for (const line of lines) this.#onMessage(JSON.parse(line) as Incoming);
  }

  #onMessage({ id, method, params, result, error }: Incoming): void {
    const waiter = this.#waiting.get(method === "progress" ? params?.request_id : id);
    if (method === "progress" && params) {
      try {
        waiter?.onProgress?.(params);
      } catch (thrown) {
        waiter?.reject(thrown);
      }
    } else if (method) {
      this.#onNotification?.(method, params);
    } else if (!error) {
      waiter?.resolve(result);
    } else if (id === null) {
      this.#failAll(new ParleyError(error.code, error.message, error.data));
    } else {
      waiter?.reject(new ParleyError(error.code, error.message, error.data));
    }
  }

  #failAll(error: ParleyError): void {
    for (const waiter of this.#waiting.values()) waiter.reject(error);
  }
}

function lost(): ParleyError {
  const cure = "`parley jobs` shows what became of the job.";
  const { code, message, data } = ParleyError.failure("interrupted", "The connection to the daemon was lost.", cure);
  return new Disconnected(code, message, data);
}
