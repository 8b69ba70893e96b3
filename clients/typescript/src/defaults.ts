/** Fills in the fields that an older daemon does not send, so that a result has all that its type promises. */

import { SHAPES } from "./facts.js";

export interface Shape {
  defaults: Record<string, unknown>;
  /** The type of each field that holds objects, with a `*` before it for each list or map around them. */
  inner: Record<string, string>;
}

/** Changes a value of the named type in place, and returns it. */
export function withDefaults<T>(value: T, type: string | undefined): T {
  if (type === undefined || typeof value !== "object" || value === null) return value;
  const fields = value as Record<string, unknown>;
  if (type.startsWith("*")) {
    for (const item of Object.values(fields)) withDefaults(item, type.slice(1));
    return value;
  }
  const { defaults = {}, inner = {} } = SHAPES[type] ?? {};
  for (const [name, fallback] of Object.entries(defaults)) {
    if (!(name in fields)) fields[name] = structuredClone(fallback);
  }
  for (const [name, innerType] of Object.entries(inner)) withDefaults(fields[name], innerType);
  return value;
}
