import { safeJson } from './safe-text.ts';

/** A reader that has seen enough, such as `head`, is no error, and no reason to leave work half done. */
export function ignoreClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
    });
  }
}

/** Writes a result. The caller has made foreign text safe. */
export function print(...lines: string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}

/** Writes an error or a hint, apart from the results. */
export function printNote(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(safeJson(value, process.stdout.isTTY ? 2 : undefined));
}
