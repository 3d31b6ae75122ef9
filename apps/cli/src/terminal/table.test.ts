import { stripVTControlCharacters } from 'node:util';
import { expect, test, vi } from 'vitest';
import { printTable } from './table.ts';

test('columns line up by the width of their text on a terminal', () => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  printTable(
    ['Name', 'Runs'],
    [
      ['返金処理', '1'],
      ['cafe\u0301', '2'],
    ],
    '',
  );
  const printed = String(write.mock.calls[0]?.[0]);
  write.mockRestore();

  expect(stripVTControlCharacters(printed)).toBe('Name      Runs\n返金処理  1\ncafe\u0301      2\n');
});
