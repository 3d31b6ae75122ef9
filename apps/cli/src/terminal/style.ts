const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;

export type Tone = keyof typeof CODES;

export function paint(tone: Tone | undefined, text: string): string {
  const coloured = process.stdout.isTTY && !process.env['NO_COLOR'] && process.env['TERM'] !== 'dumb';
  return tone && coloured ? `\u001B[${CODES[tone]}m${text}\u001B[0m` : text;
}
