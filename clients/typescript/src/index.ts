export { Client, type CallOptions, type ClientOptions } from "./client.js";
export { ParleyError, type ErrorType } from "./errors.js";
export type * from "./protocol.js";
