/** Time and chance. With a virtual clock, the whole service runs in memory and repeats itself exactly. */
export interface Clock {
  /** In milliseconds since 1970. */
  now(): number;
  /** Throws the signal's own reason if it is aborted, so that callers can tell why they were stopped. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** At least 0, and less than 1. */
  random(): number;
  /** Twenty hexadecimal digits that no other call gives. */
  randomId(): string;
}
