// Reads a source of `grounded`, such as `user`, `context.customer.cards` or `crm.get_customer.orders`.
import type { ValueSource } from '@belay/contracts';

/** A tool's name may hold dots, so the longest name that is a tool's wins. Undefined if none is. */
export function readSource(written: string, isTool: (name: string) => boolean): ValueSource | undefined {
  const keys = written.split('.');
  const pathFrom = (start: number): Pick<ValueSource, 'path'> =>
    start < keys.length ? { path: keys.slice(start).join('.') } : {};
  if (keys[0] === 'user') return { kind: 'user', ...pathFrom(1) };
  if (keys[0] === 'context') return { kind: 'context', name: keys[1], ...pathFrom(2) };
  const nameTo = (last: number): string => keys.slice(0, last + 1).join('.');
  const last = keys.findLastIndex((_key, index) => isTool(nameTo(index)));
  return last === -1 ? undefined : { kind: 'tool', name: nameTo(last), ...pathFrom(last + 1) };
}
