import { chownSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { mutualTls } from '../../../../test/support/nats-security.ts';
import { serverFolder, startPostgres } from '../../../../test/support/postgres.ts';
import { describeWithPostgres } from '../../../../test/support/with-postgres.ts';
import { opened } from '../testing/postgres.ts';

/** The certificate `server` names 127.0.0.1, and `client` does not. */
async function serverWith(certificate: 'server' | 'client') {
  const folder = await serverFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { files } = mutualTls(folder);
  const [cert, key] = ['pem', 'key'].map((ending) => join(folder, `${certificate}.${ending}`));
  const { uid, gid } = statSync(folder);
  chownSync(key, uid, gid);
  const config = `ssl = on\nssl_cert_file = '${cert}'\nssl_key_file = '${key}'\nssl_ca_file = '${files.ca}'`;
  const postgres = await startPostgres({ config });
  onTestFinished(() => postgres.stop());
  /** What the server saw of a connection. */
  async function connect(options: string) {
    const name = crypto.randomUUID();
    await opened(`${postgres.url}&application_name=${name}&${options}`);
    const seen = 'SELECT ssl, client_dn FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)';
    return (await postgres.sql(`${seen} WHERE application_name = $1`, [name]))[0];
  }
  return { connect, ...files };
}

describeWithPostgres('PostgreSQL over TLS', () => {
  it('encrypts by default, verifies when asked, and shows a certificate of its own', async () => {
    const { connect, ca, cert, key } = await serverWith('server');
    expect(await connect('')).toEqual({ ssl: true, client_dn: null });
    expect(await connect('sslmode=disable')).toMatchObject({ ssl: false });
    const mutual = `sslmode=verify-full&sslrootcert=${ca}&sslcert=${cert}&sslkey=${key}`;
    expect(await connect(mutual)).toEqual({ ssl: true, client_dn: '/CN=client' });
    const hosted = 'sslmode=require&channel_binding=require';
    expect(await connect(`${hosted}&sslrootcert=${ca}`)).toMatchObject({ ssl: true });
    await expect(connect(hosted)).rejects.toThrow(/^Belay cannot use .* certificate/);
    await expect(connect('sslmode=verify-full')).rejects.toThrow(/^Belay cannot use .* certificate/);
  });

  it("checks the server's name under verify-full, and not under verify-ca", async () => {
    const { connect, ca } = await serverWith('client');
    expect(await connect(`sslmode=verify-ca&sslrootcert=${ca}`)).toMatchObject({ ssl: true });
    await expect(connect(`sslmode=verify-full&sslrootcert=${ca}`)).rejects.toThrow('IP: 127.0.0.1 is not in');
    await expect(connect(`sslmode=require&channel_binding=require&sslrootcert=${ca}`)).rejects.toThrow(
      'is not in',
    );
  });
});
