import { expect, it } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const folder = (roles: string) => ({
  'belay.yaml': `models: { default: { model: gpt-4o } }\nroles: ${roles}`,
  'agents/retail.yaml': 'name: retail',
});

it("takes any group's name for a role, and publishes no list where there is none", async () => {
  const { roles } = await bundleOf(folder('{ /eu/Finance Team: { scopes: [runs:read] } }'));

  expect(roles).toEqual([{ name: '/eu/Finance Team', scopes: ['runs:read'] }]);
  expect(await bundleOf(folder(''))).not.toHaveProperty('roles');
});

it.each([
  ['scopes: [runs:read], definitions: null', /error.*definitions/s],
  ['scopes: [runs:read], definitions: []', /error.*definitions/s],
  ['scopes: [runs:read], definition: retail', /error.*definition/s],
  ['scopes: [runs:read], definitions: [retial]', /warning.*"retial".*retail/s],
  ['scopes: [run:read]', /warning.*"run:read".*runs:read/s],
])('reports a role with %s', async (fields, problem) => {
  expect(String(await problemsOf(folder(`{ support: { ${fields} } }`)))).toMatch(problem);
});
