import { expect, test } from 'vitest';
import { z } from 'zod';
import { breakingChanges } from './shapes.ts';

const released = z.object({
  id: z.string().max(9),
  kind: z.enum(['a', 'b']),
  rows: z.array(z.object({ n: z.number() })).optional(),
});
const shapes = (flow, schema) => ({ it: { flow, schema: z.toJSONSchema(schema, { io: 'input' }) } });
const changed = (fields) => released.extend(fields);

test.each([
  ['both', changed({ more: z.string().optional(), kind: z.enum(['a', 'b', 'c']), id: z.string() }), []],
  ['out', changed({ more: z.string() }), []],
  ['in', changed({ id: z.string().nullish() }), []],
  ['in', changed({ more: z.string() }), ['it.more is now required']],
  ['in', changed({ id: z.string().max(8) }), ['it.id has a stricter maxLength']],
  ['in', changed({ kind: z.enum(['a']) }), ['it.kind can no longer be b']],
  [
    'in',
    changed({ rows: z.array(z.object({ n: z.int() })).optional() }),
    ['it.rows[].n can no longer be number'],
  ],
  ['out', released.omit({ rows: true }), ['it.rows is gone']],
  ['out', changed({ id: z.string().optional() }), ['it.id may now be absent']],
  ['out', changed({ id: z.string().nullable() }), ['it.id may now be null']],
])('change %# to a value that flows %s', (flow, now, expected) => {
  expect(breakingChanges(shapes(flow, released), shapes(flow, now))).toEqual(expected);
});

test('a route or an event may be added, but not removed', () => {
  expect(breakingChanges({}, shapes('in', released))).toEqual([]);
  expect(breakingChanges(shapes('in', released), {})).toEqual(['it is gone']);
});
