import { expect, test } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const PARCEL = { event: 'parcel.arrived', key: 'args.id', timeout: '3d' };
const input = { type: 'object', properties: { id: { type: 'string' } } };
const http = { url: 'https://shop.example/pay' };
const read = { tool: 'parcel', args: { id: '1' } };

function folder({ parcel = {}, pay = {}, agent = {} }) {
  return {
    'tools/t.yaml': JSON.stringify([
      { name: 'parcel', description: 'Waits.', input, wait: PARCEL, ...parcel },
      { name: 'pay', description: 'Pays.', input, http, ...pay },
    ]),
    'agents/a.yaml': JSON.stringify({ name: 'a', tools: ['parcel', 'pay'], ...agent }),
  };
}

test.for([
  [PARCEL, { ms: 259_200_000, signal: { event: 'parcel.arrived', key: 'args.id' } }],
  [{ for: '24h' }, { ms: 86_400_000 }],
])('a wait is a read, which needs no review: %j', async ([wait, connection]) => {
  const [{ tools, grants }] = (await bundleOf(folder({ parcel: { wait } }))).definitions;

  expect(tools.find(({ name }) => name === 'parcel')).toMatchObject({ effect: 'read', connection });
  expect(grants[0].authority).toBe('auto');
});

const lookup = {
  name: 'pay',
  lookup: [{ name: 'p', ...read }],
  spend: [{ budget: 'coupons', amount: 'lookup.p.data' }],
};
const forEach = { ...read, items: 'result.data', id: 'item.id' };

test.for([
  [{ parcel: { wait: {} } }, 'needs one of: event, for'],
  [{ parcel: { wait: { ...PARCEL, for: '1h' } } }, 'cannot have both event and for'],
  [{ parcel: { wait: { ...PARCEL, key: undefined } } }, 'needs a key'],
  [{ parcel: { wait: { ...PARCEL, timeout: undefined } } }, 'needs a timeout'],
  [{ parcel: { wait: { ...PARCEL, key: 'result.id' } } }, 'result'],
  [{ parcel: { wait: { ...PARCEL, event: 'a parcel' } } }, 'letters, digits'],
  [{ parcel: { wait: { for: '0s' } } }, 'above zero'],
  [{ parcel: { wait: { for: '1h', key: 'args.id' } } }, 'takes no signal'],
  [{ parcel: { effect: 'write' } }, 'it is a read'],
  [{ parcel: { timeout: '1h' } }, 'inside wait'],
  [{ parcel: { retry: { attempts: 2 } } }, 'No executor takes a wait'],
  [{ parcel: { select: 'result.data' } }, 'No executor takes a wait'],
  [{ pay: { fallback: 'parcel' } }, 'parcel waits'],
  [{ pay: { reconcile: { ...read, happened: 'result.arrived' } } }, 'parcel waits'],
  [{ agent: { context: [{ name: 'p', ...read }] } }, 'parcel waits'],
  [{ agent: { verify: [{ name: 'p', ...read, expect: 'result.arrived' }] } }, 'parcel waits'],
  [{ agent: { tools: ['parcel', lookup] } }, 'parcel waits'],
  [{ agent: { triggers: [{ schedule: '0 9 * * *', intent: 'go', forEach }] } }, 'parcel waits'],
])('refuses %j', async ([change, words]) => {
  expect(await problemsOf(folder(change))).toEqual([expect.stringContaining(words)]);
});
