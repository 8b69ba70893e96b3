import { REFUSALS } from "./facts.js";

const ERROR_TYPES = [
  "execution", "cli_not_found", "authentication", "rate_limit", "timeout", "empty_response", "too_large", "cancelled",
  "interrupted", "unavailable", "truncated", "forbidden", "configuration", "storage", "conflict",
  "invalid_answer", "over_budget",
] as const; // in the order of their codes, from 1000

export type ErrorType = (typeof ERROR_TYPES)[number] | (typeof REFUSALS)[number] | "protocol";

/** A JSON-RPC error. `message` names the cause and `suggestion` the cure. */
export class ParleyError extends Error {
  override readonly name = "ParleyError";

  constructor(
    readonly code: number,
    message: string,
    readonly data: Record<string, unknown> = {},
  ) {
    super(message);
  }

  static failure(type: (typeof ERROR_TYPES)[number], message: string, suggestion: string): ParleyError {
    return new ParleyError(1000 + ERROR_TYPES.indexOf(type), message, { error_type: type, suggestion });
  }

  /** The kind of failure: "protocol" for a faulty request, and "execution" also for a type newer than this package. */
  get errorType(): ErrorType {
    const refusal = REFUSALS.find((each) => each === this.data.error_type);
    if (refusal) return refusal;
    return this.code < 0 ? "protocol" : (ERROR_TYPES[this.code - 1000] ?? "execution");
  }

  get suggestion(): string {
    return String(this.data.suggestion ?? "");
  }

  get partialText(): string {
    return String(this.data.partial_text ?? "");
  }
}
