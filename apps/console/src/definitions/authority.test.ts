import { standingAuthority } from '@belay/policy';
import { expect, test } from 'vitest';
import { authorityInEffect } from './authority.ts';

const SHOWN = { allowed: 'auto', review: 'review', denied: 'forbidden' };

test('the authority that is shown is the one that the guard applies', () => {
  for (const autonomy of ['observe', 'propose', 'act'])
    for (const authority of ['auto', 'confirm', 'review', 'forbidden'])
      for (const effect of ['read', 'idempotent', 'write']) {
        const standing = SHOWN[standingAuthority(autonomy, { authority }, { name: 'pay', effect }).result];
        const confirms = authority === 'confirm' && standing !== 'forbidden';
        const expected = confirms ? ['confirm', standing].filter((it) => it !== 'auto') : [standing];
        const { authorities, because } = authorityInEffect(autonomy, authority, effect);
        expect([authorities, because !== undefined], `${autonomy} ${authority} ${effect}`).toEqual([
          expected,
          expected.join() !== authority,
        ]);
      }
});
