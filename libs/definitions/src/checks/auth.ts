import { isSecretHeader } from '@belay/contracts';
import type { DataTool } from '../folder.ts';
import type { Site } from '../report.ts';
import type { Catalog } from './catalog.ts';
import { checkFixedUrl, checkSecret, checkVariables } from './connection.ts';

type Settings = Pick<NonNullable<DataTool['draft']['http']>, 'auth' | 'headers'>;

/** `site` is the mapping that holds `auth`. */
export function checkAuth({ auth, headers }: Settings, site: Site, catalog: Catalog, inUse = true): void {
  if (!auth?.oauth2) return;
  const { oauth2 } = auth;
  const here = site.at('auth', 'oauth2');
  checkFixedUrl(oauth2.tokenUrl, 'A token URL', here.at('tokenUrl'), catalog, inUse);
  for (const name of ['clientId', 'clientSecret', 'scope'] as const)
    checkVariables(oauth2[name], here.at(name), catalog, inUse);
  checkSecret(oauth2.clientSecret, here.at('clientSecret'));
  for (const [name, value] of Object.entries(oauth2.params ?? {})) {
    checkVariables(value, here.at('params', name), catalog, inUse);
    if (isSecretHeader(name)) checkSecret(value, here.at('params', name));
  }
  for (const name of Object.keys(headers ?? {}).filter((it) => it.toLowerCase() === 'authorization'))
    site.at('headers', name).error('The token of auth goes in this header.', 'Remove one of them.');
}
