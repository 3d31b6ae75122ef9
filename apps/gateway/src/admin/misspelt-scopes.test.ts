import { SCOPES } from '@belay/contracts';
import { expect, it } from 'vitest';
import { refuseMisspeltScopes } from './misspelt-scopes.ts';

const TOOLS = [
  { name: 'balance', scope: 'funds:read' },
  { name: 'dump', scope: 'runs:export' },
  { name: 'refund', scope: 'tools:refund' },
];
const check = async (...scopes) => refuseMisspeltScopes(scopes, TOOLS);

it.each([
  ['run:read', 'runs:read'],
  ['runs.write', 'runs:write'],
  ['Admin', 'admin'],
  ['approval:decide', 'approvals:decide'],
  ['approvals:write', 'approvals:decide'],
  ['tool:refund', 'tools:refund'],
  ['funds:reed', 'funds:read'],
  ['runs', 'runs:read or runs:write'],
  ['runs:*', 'runs:read or runs:write'],
])('refuses %s, and suggests %s', async (written, meant) => {
  await expect(check('funds:read', written)).rejects.toMatchObject({
    status: 400,
    message: `Neither Belay nor a published tool has the scope ${written}. Did you mean ${meant}?`,
  });
});

it.each([
  ["Belay's own", SCOPES],
  [
    'those of tools that are yet to be published',
    ['tools:read', 'tools:files.write', 'coupons:write', 'files'],
  ],
  ["a published tool's, however like Belay's own", ['funds:read', 'runs:export']],
])('accepts %s', async (_what, scopes) => {
  await expect(check(...scopes)).resolves.toBeUndefined();
});
