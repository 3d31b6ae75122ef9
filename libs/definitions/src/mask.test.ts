import { expect, test } from 'vitest';
import { problemsOf } from './testing/temp-folder.ts';

const masking = (mask, rest = '') => ({ 'agents/a.yaml': `name: a\nprivacy: { mask: ${mask} }\n${rest}` });

test.each([
  [masking('[card_numbers]'), 'Did you mean "card_number"?'],
  [masking('[{ name: email, pattern: a }]'), 'a built-in mask'],
  [masking('[{ name: My ticket, pattern: a }]'), 'cannot name a mask'],
  [masking("[{ name: ticket, pattern: 'T-(?=1)' }]"), 'This pattern cannot be used'],
  [masking("[{ name: ticket, pattern: 'T?' }]"), 'it matches the empty text'],
  [
    {
      ...masking('[iban, email]', 'tools: [{ name: ask, authority: auto }]'),
      'agents/b.yaml': 'name: b\nprivacy: { mask: [iban] }',
      'tools/ask.yaml': 'name: ask\nagent: b',
    },
    'starts b, which does not mask email',
  ],
])('reports a mask that would not do its job (%#)', async (files, words) => {
  expect(await problemsOf(files)).toContainEqual(expect.stringContaining(words));
});
