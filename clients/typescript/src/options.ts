/** The types in the client's signatures. They name nothing of Node's, so a program needs no `@types/node`. */

import type { JobChange, Methods, Progress } from "./protocol.js";

export interface ClientOptions {
  /** Default: PARLEY_HOME, or ~/.parley. */
  home?: string;
  /** The command that starts the daemon, or false never to start it. Default: `parleyd` on PATH. */
  daemon?: string | false;
  /** Overrides for the Client Hello, such as `env`, `required`, `max_access`, `roots` or `own_jobs_only`. */
  hello?: Partial<Params<"initialize">>;
}

/** `AbortSignal`, for a program whose settings declare one. */
type Signal = typeof globalThis extends { AbortSignal: { prototype: infer Declared } } ? Declared : never;

export interface CallOptions {
  /** Aborting cancels the request, and any job that it started. The call rejects with the signal's reason. */
  signal?: Signal;
  onProgress?: (progress: Progress) => void;
  /** For a call that starts a job: text by name, which is kept on the job and its members. */
  labels?: Record<string, string>;
  /** For a call that starts a job. Default: a random one. Give your own to get the same job from a later process. */
  idempotency_key?: string;
}

/** Yields each change once and in order, until it is closed or the loop is left. */
export interface Subscription extends AsyncIterable<JobChange> {
  /** That of the last change that it has yielded. */
  readonly cursor: number;
  close(): Promise<void>;
}

export type Params<M extends keyof Methods> = Methods[M]["params"];
export type Result<M extends keyof Methods> = Promise<Methods[M]["result"]>;

/** The methods that have no required parameter. */
export type Bare = { [M in keyof Methods]: {} extends Params<M> ? M : never }[keyof Methods];

/** A method's parameters, less those that are given by position. */
export type Options<M extends keyof Methods, Given extends string = never> = Partial<Omit<Params<M>, Given>> & CallOptions;
