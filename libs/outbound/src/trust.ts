// Node reads NODE_EXTRA_CA_CERTS only as it starts, which is before `.env` has been loaded.
import { readFileSync } from 'node:fs';
import tls, { type SecureContext } from 'node:tls';
import type { Environment } from '@belay/contracts';

/** Newer versions of Node can list what they trust, which may include the system's authorities. */
const node: { rootCertificates: readonly string[]; getCACertificates?(): string[] } = tls;

/** Parsing the public authorities takes tens of milliseconds. */
let latest: { readonly extra: string; readonly secureContext: SecureContext } | undefined;

/** TLS options that trust the authorities in NODE_EXTRA_CA_CERTS as well as the usual ones. */
export function trustOf({ NODE_EXTRA_CA_CERTS: file }: Environment): { secureContext?: SecureContext } {
  const extra = file ? contentOf(file) : '';
  if (extra === '') return {};
  if (latest?.extra !== extra) {
    const ca = [...(node.getCACertificates?.() ?? node.rootCertificates), extra];
    latest = { extra, secureContext: tls.createSecureContext({ ca }) };
  }
  return { secureContext: latest.secureContext };
}

function contentOf(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    // Node has warned of such a file in the real environment, and the command refuses one in `.env`.
    return '';
  }
}
