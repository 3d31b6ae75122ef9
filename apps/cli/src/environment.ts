import { X509Certificate } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { parse } from 'dotenv';
import { messageOf, UserError } from '@belay/contracts';
import { decodeFile } from './decode-file.ts';

const FILE = '.env';
const PROXIES = ['http_proxy', 'HTTP_PROXY', 'https_proxy', 'HTTPS_PROXY'];

/** Adds what `.env` sets and the real environment does not. It goes into `process.env`, where code tools look. */
export async function loadDotEnv(): Promise<void> {
  const given = parse(await readDotEnv());
  const authorities = process.env.NODE_EXTRA_CA_CERTS === undefined && given.NODE_EXTRA_CA_CERTS;
  for (const [name, value] of Object.entries(given)) process.env[name] ??= value;
  const trustsMore = authorities && firstCertificateIn(authorities);
  // Node's own `fetch`, which code tools and remote commands use, would heed neither.
  if (trustsMore || PROXIES.some((name) => process.env[name])) {
    (await import('@belay/outbound')).routeGlobalFetch(process.env);
  }
}

function firstCertificateIn(file: string): X509Certificate {
  try {
    return new X509Certificate(readFileSync(file, 'utf8'));
  } catch (error) {
    throw new UserError(
      `NODE_EXTRA_CA_CERTS in ${FILE} must name a file of certificates in PEM form: ${messageOf(error)}`,
    );
  }
}

async function readDotEnv(): Promise<string> {
  try {
    // Python projects often have a folder by this name.
    const found = statSync(FILE, { throwIfNoEntry: false });
    return found && !found.isDirectory() ? await decodeFile(readFileSync(FILE)) : '';
  } catch (error) {
    throw new UserError(`${FILE} could not be read: ${messageOf(error)}`);
  }
}
