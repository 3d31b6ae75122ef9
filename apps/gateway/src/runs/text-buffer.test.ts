import { expect, test } from 'vitest';
import { TextBuffer } from './text-buffer.ts';

const piece = (step, text = 'x') => ({ type: 'text', runId: 'r', step, attempt: 1, offset: 0, text });

test("a step's text comes before its reasoning, and never after", () => {
  const buffer = new TextBuffer();
  const events = [{ type: 'model_selected' }, { type: 'reasoning', step: 1 }, { type: 'cost' }];
  buffer.add(piece(1));
  buffer.add(piece(2));
  expect(buffer.weaveInto(events)).toEqual([events[0], piece(1), events[1], events[2], piece(2)]);

  buffer.add(piece(1));
  expect(buffer.weaveInto([])).toEqual([]);
});

test('a reader that takes nothing holds a bounded amount, and gets new text once it reads again', () => {
  const buffer = new TextBuffer();
  for (let count = 0; count < 10_000; count++) buffer.add(piece(1, 'y'.repeat(900)));
  expect(buffer.weaveInto([])).toHaveLength(65);

  buffer.add(piece(1));
  expect(buffer.weaveInto([])).toEqual([piece(1)]);
});
