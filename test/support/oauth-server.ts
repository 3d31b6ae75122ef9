// A real oidc-provider on loopback, which issues tokens by the client credentials grant.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider from 'oidc-provider';
import { vi } from 'vitest';

/** It has each character that the grant's encoding must carry. */
export const CLIENT_SECRET = 'open sesame:+%/&=';

export async function startOAuthServer() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // It warns that its keys and storage are for development.
  const warnings = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const provider = new Provider(url, {
    clients: [
      {
        client_id: 'belay',
        client_secret: CLIENT_SECRET,
        grant_types: ['client_credentials'],
        redirect_uris: [],
        response_types: [],
      },
    ],
    scopes: ['orders'],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    ttl: { ClientCredentials: 600 },
  });
  warnings.mockRestore();
  const issued: string[] = [];
  provider.on('grant.success', (context) => issued.push(context.body.access_token));
  server.on('request', provider.callback());
  return {
    tokenUrl: `${url}/token`,
    issued,
    /** Whether a request bears a live token for the scope `orders`. */
    async admits({ authorization = '' }): Promise<boolean> {
      const token = await provider.ClientCredentials.find(authorization.replace(/^Bearer /, ''));
      return token?.scope === 'orders';
    },
    async revokeAll(): Promise<void> {
      for (const token of issued) await (await provider.ClientCredentials.find(token))?.destroy();
    },
    close: () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
