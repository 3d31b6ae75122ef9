import { expect, test } from 'vitest';
import { readSettings } from './settings.ts';

const ISSUER = { BELAY_OIDC_ISSUER: 'https://login.example' };
const CLIENT = { BELAY_OIDC_CLIENT_ID: 'belay', BELAY_OIDC_CLIENT_SECRET: 'secret' };

test.for([
  [ISSUER, 'BELAY_OIDC_ISSUER needs BELAY_OIDC_CLIENT_ID for the console, or BELAY_OIDC_AUDIENCE'],
  [CLIENT, 'BELAY_OIDC_CLIENT_ID needs BELAY_OIDC_ISSUER'],
  [{ BELAY_OIDC_AUDIENCE: 'api' }, 'BELAY_OIDC_AUDIENCE needs BELAY_OIDC_ISSUER'],
  [{ ...ISSUER, BELAY_OIDC_CLIENT_ID: 'belay' }, 'needs BELAY_OIDC_CLIENT_SECRET'],
  [{ ...ISSUER, ...CLIENT, BELAY_HOST: '0.0.0.0' }, 'needs BELAY_PUBLIC_URL'],
  [{ ...CLIENT, BELAY_OIDC_ISSUER: 'http://login.example' }, 'expected https'],
  [{ ...CLIENT, BELAY_OIDC_ISSUER: 'login.example' }, 'expected a URL'],
  [
    { ...CLIENT, BELAY_OIDC_ISSUER: 'https://login.example/.well-known/openid-configuration' },
    'the issuer itself',
  ],
  [{ BELAY_PUBLIC_URL: 'https://shop.example/belay' }, 'no path'],
])('%o is refused', ([environment, reason]) => {
  expect(() => readSettings(environment)).toThrow(reason);
});

test('the API can take tokens without the console signing anyone in', () => {
  const { oidc } = readSettings({ ...ISSUER, BELAY_OIDC_AUDIENCE: 'api', BELAY_HOST: '0.0.0.0' });

  expect(oidc).toEqual({ issuer: 'https://login.example', audience: 'api', rolesClaim: 'groups' });
});
