import { print } from './output.ts';
import { safeLine } from './safe-text.ts';
import { paint } from './style.ts';

/** Prints aligned columns with every cell made safe, or `empty` if there are no rows. */
export function printTable(headings: string[], rows: string[][], empty: string): void {
  if (rows.length === 0) return print(empty);
  const cells = rows.map((row) => row.map(safeLine));
  const widths = headings.map((heading, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), heading.length),
  );
  const align = (row: string[]): string =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
  print(paint('dim', align(headings)), cells.map(align).join('\n'));
}
