export type LogFields = Readonly<Record<string, string | number | boolean | undefined>>;

/** A message is a fixed sentence, and what varies goes in its fields. */
export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  /** Needs an operator, though the process goes on. */
  error(message: string, fields?: LogFields): void;
}

export const silentLog: Log = { info() {}, warn() {}, error() {} };
