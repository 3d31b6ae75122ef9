import { setFlagsFromString } from 'node:v8';

const FLAG = '--heap-growing-percent';

/**
 * On a machine with memory to spare, V8 lets a busy heap grow to four times what is live before it collects. A server's
 * garbage is ended runs, and collecting them sooner saves a third of its memory at no cost in speed.
 */
export function keepHeapSmall(): void {
  if (!process.execArgv.some((flag) => flag.startsWith(FLAG))) setFlagsFromString(`${FLAG}=50`);
}
