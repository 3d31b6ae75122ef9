import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { UserError } from '@belay/contracts';
import {
  type Authenticator,
  credsAuthenticator,
  nkeyAuthenticator,
  type NodeConnectionOptions,
} from '@nats-io/transport-node';
import { reasonOf } from '../reason.ts';
import type { Address } from './address.ts';
import type { NatsFiles } from './options.ts';

function read(what: string, path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new UserError(`The NATS ${what} file cannot be read: ${reasonOf(error)}.`);
  }
}

/** Tries it once now, since the client would take a bad file for a server that is not up yet. */
function tried(authenticator: Authenticator, complaint: string): Authenticator {
  try {
    authenticator('nonce');
    return authenticator;
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(complaint);
  }
}

function signIn({ credentials }: Address, { creds, nkey }: NatsFiles): NodeConnectionOptions {
  if ([creds, nkey, credentials.user ?? credentials.token].filter((way) => way !== undefined).length > 1) {
    throw new UserError('Give NATS only one of a credentials file, an NKey file and credentials in the URL.');
  }
  if (creds !== undefined) {
    const text = (): Buffer => Buffer.from(`${read('credentials', creds).replaceAll('\r', '')}\n`);
    const complaint = `The NATS credentials file ${creds} does not hold a user's JWT and seed.`;
    return { authenticator: tried(credsAuthenticator(text), complaint) };
  }
  if (nkey !== undefined) {
    const seed = (): Buffer => Buffer.from(/\bSU[A-Z2-7]{56}\b/.exec(read('NKey', nkey))?.[0] ?? 'none');
    const complaint = `The NATS NKey file ${nkey} does not hold a user's seed, which starts with SU.`;
    return { authenticator: tried(nkeyAuthenticator(seed), complaint) };
  }
  return credentials;
}

function encrypt({ tls }: Address, { ca, cert, key }: NatsFiles): NodeConnectionOptions {
  if (ca !== undefined && !read('CA', ca).includes('-----BEGIN CERTIFICATE-----')) {
    throw new UserError(`The NATS CA file ${ca} holds no certificate in PEM form.`);
  }
  if (cert !== undefined && key !== undefined) {
    const pair = { cert: read('certificate', cert), key: read('key', key) };
    try {
      createSecureContext(pair);
    } catch (error) {
      throw new UserError(`${cert} and ${key} are not a certificate and its key (${reasonOf(error)}).`);
    }
  } else if (cert !== key) {
    throw new UserError('A NATS client certificate and its key must be given together.');
  }
  const required = tls || ca !== undefined || cert !== undefined;
  return required ? { tls: { caFile: ca, certFile: cert, keyFile: key } } : {};
}

/** How to sign in and encrypt. Errors name files, and never quote them. */
export function securityOf(address: Address, files: NatsFiles = {}): NodeConnectionOptions {
  return { ...signIn(address, files), ...encrypt(address, files) };
}
