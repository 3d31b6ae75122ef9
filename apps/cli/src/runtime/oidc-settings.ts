import { duration, isLoopback, UserError } from '@belay/contracts';
import type { GatewayOptions } from '@belay/gateway';
import { z } from 'zod';

export type OidcSettings = Omit<NonNullable<GatewayOptions['oidc']>, 'fetch'>;

const HOUR_MS = 3_600_000;

const webUrl = (example: string): z.ZodType<string, string> =>
  z.url({ protocol: /^https?$/, abort: true, error: `expected a URL such as ${example}` });

export const publicUrl = webUrl('https://belay.example.com')
  .refine((url) => new URL(url).href === `${new URL(url).origin}/`, 'expected an address with no path')
  .transform((url) => new URL(url).origin);

export const oidcVariables = z.object({
  BELAY_OIDC_ISSUER: webUrl('https://login.example.com')
    .refine(
      (url) => url.startsWith('https:') || isLoopback(new URL(url).hostname),
      'expected https, since anyone on the network could stand in for an issuer over http',
    )
    .refine(
      (url) => !/[?#]|\/\.well-known\//.test(url),
      'expected the issuer itself, without /.well-known or a query',
    )
    .optional(),
  BELAY_OIDC_CLIENT_ID: z.string().optional(),
  BELAY_OIDC_CLIENT_SECRET: z.string().optional(),
  BELAY_OIDC_AUDIENCE: z.string().optional(),
  BELAY_OIDC_ROLES_CLAIM: z.string().default('groups'),
  BELAY_OIDC_SCOPES: z
    .string()
    .transform((text) => text.split(/[\s,]+/).filter(Boolean))
    .optional(),
  BELAY_OIDC_SESSION: duration
    .pipe(
      z
        .number()
        .min(60_000, 'expected at least 1m')
        .max(30 * 24 * HOUR_MS, 'expected at most 30d'),
    )
    .default(8 * HOUR_MS),
});

type Variables = z.output<typeof oidcVariables> & {
  BELAY_HOST: string;
  BELAY_PUBLIC_URL?: string | undefined;
};

/** Half a setup is refused, since it would start a server at which nobody can sign in. */
export function oidcSettingsOf(set: Variables): OidcSettings | undefined {
  const { BELAY_OIDC_ISSUER: issuer, BELAY_OIDC_AUDIENCE: audience } = set;
  const { BELAY_OIDC_CLIENT_ID: id, BELAY_OIDC_CLIENT_SECRET: secret } = set;
  if (secret && !id) throw needs('BELAY_OIDC_CLIENT_SECRET', 'BELAY_OIDC_CLIENT_ID');
  if (id && !secret) throw needs('BELAY_OIDC_CLIENT_ID', 'BELAY_OIDC_CLIENT_SECRET');
  if (issuer === undefined) {
    if (id ?? audience) throw needs(id ? 'BELAY_OIDC_CLIENT_ID' : 'BELAY_OIDC_AUDIENCE', 'BELAY_OIDC_ISSUER');
    return undefined;
  }
  if (!id && !audience)
    throw needs(
      'BELAY_OIDC_ISSUER',
      'BELAY_OIDC_CLIENT_ID for the console, or BELAY_OIDC_AUDIENCE for the API',
    );
  if (id && set.BELAY_PUBLIC_URL === undefined && !isLoopback(set.BELAY_HOST))
    throw needs(
      `Signing in on BELAY_HOST=${set.BELAY_HOST}`,
      'BELAY_PUBLIC_URL, to which the issuer sends people back',
    );
  const client =
    id && secret
      ? { id, secret, scopes: set.BELAY_OIDC_SCOPES, sessionMs: set.BELAY_OIDC_SESSION }
      : undefined;
  return { issuer, client, audience, rolesClaim: set.BELAY_OIDC_ROLES_CLAIM };
}

function needs(what: string, missing: string): UserError {
  return new UserError(`${what} needs ${missing}.`);
}
