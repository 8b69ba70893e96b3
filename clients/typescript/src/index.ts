export { Client } from "./client.js";
export type { CallOptions, ClientOptions, Subscription } from "./options.js";
export { ParleyError, type ErrorType } from "./errors.js";
export type * from "./protocol.js";
