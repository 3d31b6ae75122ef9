import { EventEmitter } from 'node:events';
import { LIMITS } from '@belay/contracts';
import { systemClock } from '@belay/service';
import { expect, test } from 'vitest';
import { Watches } from './watches.ts';

test('holds watches up to the limit, and has room again when one closes', () => {
  const watches = new Watches({
    clock: systemClock,
    bus: { listen: () => ({ stop: async () => {} }) },
  } as any);
  function open() {
    const response: any = new EventEmitter();
    watches.untilSettled('run', response);
    return response;
  }

  const [first] = Array.from({ length: LIMITS.watches }, open);
  expect(open).toThrow(expect.objectContaining({ status: 429, message: expect.stringContaining('10000') }));
  first.emit('close');
  expect(open).not.toThrow();
});
