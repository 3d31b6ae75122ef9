// A real oidc-provider on loopback, at which people sign in by typing their name.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { SignJWT, UnsecuredJWT } from 'jose';
import Provider from 'oidc-provider';
import { vi } from 'vitest';
import { CLIENT_SECRET } from './oauth-server.ts';

export const AUDIENCE = 'https://belay.example/api';

const LOGIN_PAGE = '<!doctype html><form method="post"><label>Account <input name="account"></label></form>';

function newKey() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { privateKey, jwk: { ...privateKey.export({ format: 'jwk' }), kid: randomUUID(), alg: 'ES256' } };
}

/** As by its defaults, the ID token holds no groups: they come from the userinfo endpoint. */
function providerWith(url, { jwk }, groupsOf, belayUrl) {
  // It warns that its storage is for development.
  const warnings = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const provider = new Provider(url, {
    clients: [
      {
        client_id: 'belay',
        client_secret: CLIENT_SECRET,
        redirect_uris: [`${belayUrl}/auth/callback`],
        id_token_signed_response_alg: 'ES256',
      },
    ],
    jwks: { keys: [jwk] },
    cookies: { keys: ['for tests'] },
    pkce: { required: () => true },
    claims: { email: ['email'], groups: ['groups'] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@shop.example`, groups: groupsOf[sub] }),
    }),
  });
  warnings.mockRestore();
  return provider;
}

async function interact(provider, request, response) {
  if (request.method === 'GET') return response.setHeader('content-type', 'text/html').end(LOGIN_PAGE);
  const accountId = new URLSearchParams(await text(request)).get('account');
  if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
  const grant = new provider.Grant({ accountId, clientId: 'belay' });
  grant.addOIDCScope('openid email groups');
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

/** `groupsOf` gives each account's groups, and `belayUrl` is where people may be sent back to. */
export async function startIssuer(groupsOf = {}, belayUrl = 'http://127.0.0.1') {
  const server = createServer((request, response) => {
    if (issuer.isDown) request.socket.destroy();
    else if (request.url.startsWith('/interaction/')) void interact(provider, request, response);
    else void provider.callback()(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  let key = newKey();
  let provider = providerWith(url, key, groupsOf, belayUrl);
  const claimsOf = (sub, groups, more) => {
    const exp = Math.floor(Date.now() / 1000) + 3600;
    return { iss: url, aud: AUDIENCE, sub, email: `${sub}@shop.example`, groups, exp, ...more };
  };
  const issuer = {
    url,
    isDown: false,
    environment: {
      BELAY_OIDC_ISSUER: url,
      BELAY_OIDC_CLIENT_ID: 'belay',
      BELAY_OIDC_CLIENT_SECRET: CLIENT_SECRET,
      BELAY_OIDC_AUDIENCE: AUDIENCE,
    },
    /** A token for the API, which the test signs with the provider's key. */
    token: (sub, groups = groupsOf[sub], more = {}, { privateKey, jwk } = key) =>
      new SignJWT(claimsOf(sub, groups, more))
        .setProtectedHeader({ alg: 'ES256', kid: jwk.kid })
        .sign(privateKey),
    /** Tokens that name these groups and must open nothing, by the words with which each is refused. */
    flawedTokens: async (groups) => [
      ['has expired', await issuer.token('eve', groups, { exp: Math.floor(Date.now() / 1000) - 1 })],
      ['lacks a subject or an expiry', await issuer.token('eve', groups, { exp: undefined })],
      ['is not signed by', new UnsecuredJWT(claimsOf('eve', groups)).encode()],
      [
        'is not signed by',
        await issuer.token('eve', groups, {}, { ...key, privateKey: newKey().privateKey }),
      ],
      ['is not for the audience', await issuer.token('eve', groups, { aud: 'belay' })],
      ['is not from the issuer', await issuer.token('eve', groups, { iss: `${url}/other` })],
    ],
    /** The provider drops its key for a new one. */
    rotate() {
      key = newKey();
      provider = providerWith(url, key, groupsOf, belayUrl);
    },
    close: () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
  return issuer;
}
