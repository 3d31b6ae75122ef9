import { randomBytes } from 'node:crypto';
import type { GatewayOptions } from '@belay/gateway';

export type SignIn = NonNullable<GatewayOptions['signIn']>;

export const SIGN_IN_MINUTES = 10;
const LOOPBACK = new Set(['127.0.0.1', '::1', 'localhost']);

/** None where the output may be a collected log, whose readers could reach the server. */
export function offerSignIn(host: string): SignIn | undefined {
  if (!process.stdout.isTTY && !LOOPBACK.has(host)) return undefined;
  return { code: randomBytes(24).toString('base64url'), expiresAt: Date.now() + SIGN_IN_MINUTES * 60_000 };
}
