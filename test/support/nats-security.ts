// Certificates and NATS credentials, made afresh in a folder of the test's own.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';

/** An authority, and `config` for a server that demands a client certificate signed by it. */
export function mutualTls(folder: string) {
  const path = (name: string) => join(folder, name);
  const make = (name: string, ...more: string[]) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes'];
    const out = ['-keyout', path(`${name}.key`), '-out', path(`${name}.pem`), '-subj', `/CN=${name}`];
    execFileSync('openssl', ['req', '-x509', '-days', '2', ...key, ...out, ...more], { stdio: 'pipe' });
  };
  const signed = ['-CA', path('ca.pem'), '-CAkey', path('ca.key')];
  make('ca');
  make('server', ...signed, '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost');
  make('client', ...signed);
  const server = `cert_file: "${path('server.pem')}", key_file: "${path('server.key')}"`;
  return {
    config: `tls { ${server}, ca_file: "${path('ca.pem')}", verify: true, timeout: 30 }\n`,
    files: { ca: path('ca.pem'), cert: path('client.pem'), key: path('client.key') },
  };
}

export function nkeyUser(file: string) {
  const user = nkeys.createUser();
  writeFileSync(file, `${Buffer.from(user.getSeed())}\n`);
  return { config: `authorization { users: [{ nkey: ${user.getPublicKey()} }], timeout: 30 }\n`, file };
}

function jwt(issuer, subject, nats: object) {
  const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } };
  const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

/** An operator with one JetStream account, and the credentials file of a user in it. */
export function operatorUser(file: string) {
  const [operator, user] = [nkeys.createOperator(), nkeys.createUser()];
  const [system, account] = [nkeys.createAccount(), nkeys.createAccount()];
  const open = { subs: -1, data: -1, payload: -1 };
  const limits = { ...open, conn: -1, imports: -1, exports: -1, wildcards: true };
  const storage = { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
  const preload = (key, more = {}) =>
    `${key.getPublicKey()}: "${jwt(operator, key, { type: 'account', limits: { ...limits, ...more } })}"`;
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n`;
  const token = jwt(account, user, { type: 'user', ...open });
  writeFileSync(file, block('NATS USER JWT', token) + block('USER NKEY SEED', Buffer.from(user.getSeed())));
  const config = `operator: "${jwt(operator, operator, { type: 'operator' })}"
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload { ${preload(system)}, ${preload(account, storage)} }
    authorization { timeout: 30 }\n`;
  return { config, file };
}
