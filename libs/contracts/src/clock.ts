/** Time as the services see it. The core takes a plain number instead. */
export interface Clock {
  /** Milliseconds since the epoch. May jump. */
  now(): number;
  /** Milliseconds since some fixed moment. Never jumps back. */
  elapsed(): number;
  /** Calls `callback` once after `ms`, unless the returned function is called first. */
  after(ms: number, callback: () => void): () => void;
}

export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** A server's time, and this machine's just before and after it was asked. All are milliseconds since 1970. */
export interface ClockReading {
  readonly server: string;
  readonly time: number;
  readonly askedAt: number;
  readonly answeredAt: number;
}
