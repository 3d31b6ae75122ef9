import { createInterface, type Interface } from 'node:readline';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';

/** Long enough for what was typed ahead to arrive, and too short to notice. */
const TYPE_AHEAD_MS = 100;

export function isInteractive(): boolean {
  return process.stdin.isTTY && process.stdout.isTTY;
}

/** Drops what was typed so far: it was not an answer to a question that had yet to appear. */
export async function discardTypeAhead(): Promise<void> {
  const reader = openReader(undefined);
  await sleep(TYPE_AHEAD_MS);
  // Timers run before input is read, so a process that was held up has read nothing yet.
  await setImmediate();
  reader.close();
}

/** One line from the terminal, which starts out as `draft`. Undefined at Ctrl-D, or once `signal` aborts. */
export async function ask(prompt: string, signal: AbortSignal, draft = ''): Promise<string | undefined> {
  if (signal.aborted) return undefined;
  const reader = openReader(process.stdout, signal);
  const answer = await new Promise<string | undefined>((resolve) => {
    reader.once('close', () => resolve(undefined));
    reader.question(prompt, resolve);
    reader.write(draft);
  });
  reader.close();
  if (answer === undefined) process.stdout.write('\n');
  return answer;
}

function openReader(output: NodeJS.WriteStream | undefined, signal?: AbortSignal): Interface {
  const reader = createInterface({ input: process.stdin, output, terminal: true, historySize: 0, signal });
  // While a line is read, the terminal hands over Ctrl-C as a key and sends no signal.
  return reader.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
}
