import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '@belay/contracts';
import { afterAll, expect, it } from 'vitest';
import { mutualTls, nkeyUser, operatorUser } from '../../../../test/support/nats-security.ts';
import { busForTest, recordingLogger, serverForTest } from '../testing/helpers.ts';

const folder = mkdtempSync(join(tmpdir(), 'belay-security-'));
const tls = mutualTls(folder);
afterAll(() => rmSync(folder, { recursive: true }));

async function refusal(url: string, files: object) {
  const error = await busForTest(url, { files }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  return error.message;
}

it.each([
  ['nkey', nkeyUser],
  ['creds', operatorUser],
])("signs in with a %s file, and names a stranger's", async (kind, makeUser) => {
  const [user, stranger] = [makeUser(join(folder, kind)), makeUser(join(folder, `other-${kind}`))];
  const { url } = await serverForTest({ config: user.config });
  expect((await busForTest(url, { files: { [kind]: user.file } })).problem()).toBeUndefined();
  expect(await refusal(url, { [kind]: stranger.file })).toContain('refused the credentials');
});

it('connects with a private authority and a client certificate, and names the lack of either', async () => {
  const { url } = await serverForTest({ config: tls.config });
  const { ca, cert, key } = tls.files;
  expect((await busForTest(url, { files: tls.files })).problem()).toBeUndefined();
  expect(await refusal(url, { cert, key })).toContain('untrusted certificate');

  const [logger, patience] = [recordingLogger(), new AbortController()];
  const waiting = busForTest(url, { files: { ca }, logger, signal: patience.signal });
  logger.warn = (_fields, line) => patience.abort(new Error(line));
  await expect(waiting).rejects.toThrow('client certificate');
});

it('names a file that is missing or of the wrong kind, without quoting it', async () => {
  const { url } = await serverForTest();
  const { ca, cert, key } = tls.files;
  const secret = readFileSync(key, 'utf8').split('\n')[1];
  for (const [files, says] of [
    [{ creds: join(folder, 'absent') }, 'credentials file cannot be read'],
    [{ creds: key }, "does not hold a user's JWT"],
    [{ nkey: key }, "does not hold a user's seed"],
    [{ creds: key, nkey: key }, 'only one of'],
    [{ ca: key }, 'holds no certificate'],
    [{ cert }, 'given together'],
    [{ cert: ca, key }, 'not a certificate and its key'],
    [{ ca }, 'does not offer TLS'],
  ] as const) {
    const message = await refusal(url, files);
    expect(message).toContain(says);
    expect(message).not.toContain(secret);
  }
});
