import stringWidth from 'string-width';
import { print } from './output.ts';
import { safeLine } from './safe-text.ts';
import { paint } from './style.ts';

/** Prints aligned columns with every cell made safe, or `empty` if there are no rows. */
export function printTable(headings: string[], rows: string[][], empty: string): void {
  if (rows.length === 0) return print(empty);
  const cells = rows.map((row) => row.map(safeLine));
  const widths = headings.map((heading, column) =>
    cells.reduce((widest, row) => Math.max(widest, stringWidth(row[column] ?? '')), heading.length),
  );
  const align = (row: string[]): string =>
    row
      .map((cell, column) => cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - stringWidth(cell))))
      .join('  ')
      .trimEnd();
  print(paint('dim', align(headings)), cells.map(align).join('\n'));
}
