import { resolve } from "node:path";

import { Channel } from "./channel.js";
import { REPEATS } from "./facts.js";
import type { Bare, CallOptions, ClientOptions, Options, Params, Result, Subscription } from "./options.js";
import type { Methods, PatchPage, Progress, ServerHello } from "./protocol.js";
import { Follower } from "./subscription.js";

/**
 * Connects on first use, starts the daemon if there is none, and connects anew after it restarts.
 * Each method that takes a `cwd` works in the current folder, unless that says otherwise.
 */
export class Client {
  readonly #options: ClientOptions;
  readonly #channel: Channel;
  readonly #subscriptions: Subscription[] = [];
  #delegatedIn = ".";

  constructor(options: ClientOptions = {}) {
    this.#options = options;
    this.#channel = new Channel(options);
  }

  /** Connects, and returns the versions and limits that were negotiated. Other methods call this as needed. */
  async connect(): Promise<ServerHello> {
    return (await this.#channel.session()).hello;
  }

  /** Calls any method of the protocol. A request that was cut off is sent again, where that is safe. */
  call<M extends Bare>(method: M): Result<M>;
  call<M extends keyof Methods>(method: M, params: Params<M>, options?: CallOptions): Result<M>;
  call(method: string, params: object = {}, options?: CallOptions): Promise<unknown> {
    return this.#channel.send(method, params, options);
  }

  agents(options: Options<"agents.list"> = {}): Result<"agents.list"> {
    return this.#send("agents.list", options);
  }

  /** Returns what each agent has used, and what is left of its quota. */
  usage(options: Options<"agents.usage"> = {}): Result<"agents.usage"> {
    return this.#send("agents.usage", options);
  }

  ask(prompt: string, options: Options<"agents.run", "prompt"> = {}): Result<"agents.run"> {
    return this.#inFolder("agents.run", { ...options, prompt });
  }

  /** Asks several agents at once. */
  askPanel(prompt: string, options: Options<"panels.ask", "prompt"> = {}): Result<"panels.ask"> {
    return this.#inFolder("panels.ask", { ...options, prompt });
  }

  consult(query: string, options: Options<"gemini.consult", "query"> = {}): Result<"gemini.consult"> {
    return this.#inFolder("gemini.consult", { ...options, query });
  }

  /** Asks an agent, and returns the job as soon as it is stored. */
  start(prompt: string, options: Options<"jobs.start", "prompt"> = {}): Result<"jobs.start"> {
    return this.#inFolder("jobs.start", { ...options, prompt });
  }

  job(job_id: string, options: Options<"jobs.get", "job_id"> = {}): Result<"jobs.get"> {
    return this.#send("jobs.get", { ...options, job_id });
  }

  /** Lists the folder's jobs, newest first. With `cwd: null`, it lists those of every folder. */
  jobs(options: Options<"jobs.list"> = {}): Result<"jobs.list"> {
    return this.#inFolder("jobs.list", options);
  }

  events(job_id: string, options: Options<"jobs.events", "job_id"> = {}): Result<"jobs.events"> {
    return this.#send("jobs.events", { ...options, job_id });
  }

  /** Streams a job's text, and resolves when the job has ended. Each `text` is what has come since the last. */
  watch(job_id: string, onProgress: (progress: Progress) => void, options: Options<"jobs.watch", "job_id"> = {}): Result<"jobs.watch"> {
    return this.#send("jobs.watch", { ...options, job_id, onProgress });
  }

  /** Returns every job's changes: from now on, `after` a cursor, or with 0 all that are kept. */
  async subscribe(params: Params<"jobs.subscribe"> = {}): Promise<Subscription> {
    const follower = new Follower(this.#options, { ...params, cwd: params.cwd && resolve(params.cwd) });
    await follower.open();
    this.#subscriptions.push(follower);
    return follower;
  }

  /** Interrupts a running agent with a remark. It goes on from its edits so far. */
  steer(job_id: string, text: string): Result<"jobs.steer"> {
    return this.call("jobs.steer", { job_id, text });
  }

  cancel(job_id: string): Result<"jobs.cancel"> {
    return this.call("jobs.cancel", { job_id });
  }

  /** Goes on with a job that was cut short, under the same id, and returns it without waiting for it. */
  resume(job_id: string): Result<"jobs.resume"> {
    return this.call("jobs.resume", { job_id });
  }

  delete(job_id: string): Result<"jobs.delete"> {
    return this.call("jobs.delete", { job_id });
  }

  conversations(options: Options<"conversations.list"> = {}): Result<"conversations.list"> {
    return this.#inFolder("conversations.list", options);
  }

  conversation(name: string, options: Options<"conversations.get", "name"> = {}): Result<"conversations.get"> {
    return this.#inFolder("conversations.get", { ...options, name });
  }

  removeConversation(name: string, options: Options<"conversations.remove", "name"> = {}): Result<"conversations.remove"> {
    return this.#inFolder("conversations.remove", { ...options, name });
  }

  meet(topic: string, options: Options<"panels.meet", "topic"> = {}): Result<"panels.meet"> {
    return this.#inFolder("panels.meet", { ...options, topic });
  }

  review(options: Options<"panels.review"> = {}): Result<"panels.review"> {
    return this.#inFolder("panels.review", options);
  }

  dismiss(finding: string, options: Options<"panels.dismiss", "finding"> = {}): Result<"panels.dismiss"> {
    return this.#inFolder("panels.dismiss", { ...options, finding });
  }

  dismissals(options: Options<"panels.dismissals"> = {}): Result<"panels.dismissals"> {
    return this.#inFolder("panels.dismissals", options);
  }

  panel(job_id: string): Result<"panels.get"> {
    return this.call("panels.get", { job_id });
  }

  delegate(task: string, options: Options<"delegation.start", "task"> = {}): Result<"delegation.start"> {
    this.#delegatedIn = resolve(options.cwd ?? ".");
    const earlier = options.continue_from ? { continue_from: this.#patchName(options.continue_from) } : {};
    return this.#inFolder("delegation.start", { ...options, ...earlier, task });
  }

  delegation(job_id: string): Result<"delegation.get"> {
    return this.call("delegation.get", { job_id: this.#patchName(job_id) });
  }

  /** Weighs and ranks a delegation's patches again, on the checkout as it is now. No agent is asked. */
  recheck(job_id: string, options: Options<"delegation.check", "job_id"> = {}): Result<"delegation.check"> {
    return this.#send("delegation.check", { ...options, job_id: this.#patchName(job_id) });
  }

  /** Returns the whole patch of a candidate, or of a delegation's best one. */
  async diff(job_id = "last"): Promise<string> {
    job_id = this.#patchName(job_id);
    let patch = "";
    for (let offset: number | null = 0; offset !== null; ) {
      const page: PatchPage = await this.call("delegation.diff", { job_id, offset });
      patch += page.patch;
      job_id = page.job_id;
      offset = page.next_offset;
    }
    return patch;
  }

  /** Merges the patch of a candidate, or of a delegation's best one, into the checkout: all of it or nothing. */
  apply(job_id: string, options: Options<"delegation.apply", "job_id"> = {}): Result<"delegation.apply"> {
    return this.#send("delegation.apply", { ...options, job_id: this.#patchName(job_id) });
  }

  undo(job_id: string): Result<"delegation.undo"> {
    return this.call("delegation.undo", { job_id: this.#patchName(job_id) });
  }

  /** Makes a branch whose last commit is the patch. The files, the index and HEAD stay as they are. */
  branch(job_id: string, options: Options<"delegation.branch", "job_id"> = {}): Result<"delegation.branch"> {
    return this.#send("delegation.branch", { ...options, job_id: this.#patchName(job_id) });
  }

  /** Finds out what the project's tests show about a change. A bad verdict is a result, and not an error. */
  verify(options: Options<"verification.start"> = {}): Result<"verification.start"> {
    return this.#inFolder("verification.start", options);
  }

  verification(job_id: string): Result<"verification.get"> {
    return this.call("verification.get", { job_id });
  }

  async close(): Promise<void> {
    await Promise.all([this.#channel, ...this.#subscriptions.splice(0)].map((each) => each.close()));
  }

  #inFolder<M extends keyof Methods>(method: M, options: Options<M> & { cwd?: string | null }): Result<M> {
    const { cwd = "." } = options;
    return this.#send(method, { ...options, cwd: cwd && resolve(cwd) });
  }

  /** Ties `last` or an agent's name to the repository in which this client delegated, or else the current one. */
  #patchName(job: string): string {
    if (job === "last") return `last:${resolve(this.#delegatedIn)}`;
    return /^(job_.*|[0-9a-f]*|last:\/.*|.*@\/.*)$/s.test(job) ? job : `${job}@${resolve(this.#delegatedIn)}`;
  }

  #send<M extends keyof Methods>(method: M, options: Options<M>): Result<M> {
    const { signal, onProgress, idempotency_key, labels, ...params } = options;
    const startsJob = REPEATS[method] === "with_key"; // elsewhere, labels are a parameter
    if (!startsJob) return this.call(method, { ...params, labels } as Params<M>, { signal, onProgress });
    return this.call(method, params as Params<M>, { signal, onProgress, idempotency_key, labels });
  }
}
