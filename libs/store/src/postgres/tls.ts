import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { invalid, type Address } from './address.ts';

/** Gives `sslmode` the meaning that it has for psql. The `pg` client's own reading of it differs between versions. */
export function tlsOf({ options }: Address): ConnectionOptions | false {
  const { sslmode, sslrootcert } = options;
  if (sslmode === 'disable') return false;
  const read = (name: 'sslrootcert' | 'sslcert' | 'sslkey'): Buffer | undefined => {
    const file = options[name];
    try {
      return file === undefined ? undefined : readFileSync(file);
    } catch {
      throw invalid(`the file that ${name} names cannot be read`);
    }
  };
  const ca = sslrootcert === 'system' ? undefined : read('sslrootcert');
  // A public authority signs for anyone, so its signature proves nothing without the name.
  const checksName = sslmode === 'verify-full' || ca === undefined;
  return {
    ca,
    cert: read('sslcert'),
    key: read('sslkey'),
    rejectUnauthorized: sslmode.startsWith('verify') || sslrootcert !== undefined,
    ...(checksName ? {} : { checkServerIdentity: () => undefined }),
  };
}
