import type { AnyRow, ApplyMessage, UndoMessage } from "./messages.js";

/** What the two rules keep for one key. */
export interface KeyState {
  readonly last_sequence: string;
  /** A gate must fail closed until an APPLY lands. */
  readonly stale: boolean;
  readonly row: AnyRow;
}

/**
 * The APPLY and UNDO rules for one key. Gives `stored` itself when the message is to be ignored.
 * They are enough when each key's messages come once and in order. `Consumer` also copes when they do not.
 *
 * @example
 * const next = applyRule(states.get(key), message);
 * if (next) states.set(key, next);
 */
export function applyRule(stored: KeyState | undefined, message: ApplyMessage | UndoMessage): KeyState | undefined {
  const sequence = sequenceAfter(message);
  if (message.action === "APPLY") {
    if (stored && sequence <= stored.last_sequence) return stored;
    return { last_sequence: sequence, stale: false, row: message.row };
  }
  if (!stored || stored.last_sequence <= sequence) return stored;
  return { last_sequence: sequence, stale: true, row: stored.row };
}

/** Whether the rules let a message follow the last one that they let through. */
export function passesRule(last: ApplyMessage | UndoMessage | undefined, message: ApplyMessage | UndoMessage): boolean {
  const stored = last && { last_sequence: sequenceAfter(last), stale: last.action === "UNDO", row: last.row };
  return applyRule(stored, message) !== stored;
}

/** Sequences are padded to one width, so they compare as text. */
function sequenceAfter(message: ApplyMessage | UndoMessage): string {
  return message.action === "APPLY" ? message.row.global_sequence : message.reorg_context.last_valid_global_sequence;
}
