// The ways into the console, and out of it.
import { ask } from '../api.ts';

export const OIDC_PATH = '/sign-ins/oidc';
/** Set after a sign-out or a refusal, when the issuer would otherwise send back the same person without asking. */
const ASK_ANEW = 'belay.askAnew';

/** What a link from `belay serve`, or the issuer, has brought in the URL. */
export type Arrival = { readonly code: string } | { readonly query: string };

export function arrivalAt({ pathname, search, hash }: URL): Arrival | undefined {
  if (pathname === '/auth/callback') return { query: search };
  const code = new URLSearchParams(hash.slice(1)).get('code');
  return code === null ? undefined : { code };
}

/** Gives the key to keep, or null if a cookie stands in for one, and the place to go next. */
export async function arrive(arrival: Arrival): Promise<{ key: string | null; place: string }> {
  if ('code' in arrival) {
    const { key } = await ask<{ key: string }>('/sign-ins', { body: arrival, key: null });
    return { key, place: placeAfter(arrival) };
  }
  localStorage.setItem(ASK_ANEW, 'yes');
  const { returnTo } = await ask<{ returnTo: string }>(`${OIDC_PATH}/callback`, { body: arrival, key: null });
  localStorage.removeItem(ASK_ANEW);
  return { key: null, place: returnTo };
}

/** The URL without what has been used up. */
export function placeAfter(arrival: Arrival): string {
  return 'code' in arrival ? location.pathname + location.search : '/';
}

export async function checkKey(key: string): Promise<void> {
  // `fetch` throws at such a header just as it does when there is no network.
  const [stray] = /[^\x21-\x7e]/u.exec(key) ?? [];
  if (stray !== undefined) {
    const what = stray.trim() === '' ? 'a space' : `the character ${stray}`;
    throw new Error(`A key cannot hold ${what}. Copy it again, with nothing around it.`);
  }
  await ask('/me', { key });
}

export async function goToIssuer(publicUrl: string | undefined): Promise<void> {
  const returnTo = location.pathname + location.search;
  // The issuer sends people back to the public address, and a cookie that is set here would not reach it.
  if (publicUrl && new URL(publicUrl).hostname !== location.hostname)
    return location.assign(publicUrl + returnTo);
  const body = { returnTo, anew: localStorage.getItem(ASK_ANEW) !== null };
  location.assign((await ask<{ url: string }>(OIDC_PATH, { body, key: null })).url);
}

export async function endSignIn(): Promise<void> {
  await ask(OIDC_PATH, { method: 'DELETE' });
  localStorage.setItem(ASK_ANEW, 'yes');
  location.assign('/');
}
