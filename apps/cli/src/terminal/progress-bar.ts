const WIDTH = 30;
const CLEAR_LINE = '\r\u001B[K';

function onTerminal(): boolean {
  return process.stderr.isTTY && process.env['TERM'] !== 'dumb';
}

/** Redraws one line of stderr, if that is a terminal. */
export function showProgress(done: number, total: number, label: string): void {
  if (!onTerminal()) return;
  const share = total === 0 ? 0 : Math.min(1, done / total);
  const bar = '#'.repeat(Math.floor(share * WIDTH)).padEnd(WIDTH, '-');
  const line = `[${bar}] ${String(Math.floor(share * 100)).padStart(3)}%  ${label}`;
  // A line that wraps cannot be drawn over.
  process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
}

export function clearProgress(): void {
  if (onTerminal()) process.stderr.write(CLEAR_LINE);
}
