// The file that holds the secret with which ledgers key the names in the store.
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, UserError } from '@belay/contracts';
import type { NamingKeySource } from '@belay/ledger';
import { whyNotWritable } from '../doctor/writable.ts';
import { createOnce } from './private-file.ts';
import type { Settings } from './settings.ts';

const LEAST_LENGTH = 32;

/** By default beside the signing key, so that ledgers which share that folder share this key too. */
export function namingKeyFileOf({ namingKeyFile, signingKeyFile, dataDir }: Settings): string {
  if (namingKeyFile !== undefined) return namingKeyFile;
  const [beside, own] = [join(dirname(signingKeyFile), 'naming.key'), join(dataDir, 'naming.key')];
  return [beside, own].find((file) => existsSync(file)) ?? (whyNotWritable(dirname(beside)) ? own : beside);
}

export function namingKeySourceOf(settings: Settings): NamingKeySource {
  const file = namingKeyFileOf(settings);
  return { file, lostId: settings.lostNamingKey, read: (mayMake) => readKey(file, mayMake) };
}

function readKey(file: string, mayMake: boolean): string | undefined {
  let key: string;
  try {
    if (mayMake && !existsSync(file)) createOnce(file, `${randomBytes(32).toString('hex')}\n`);
    if (!existsSync(file)) return undefined;
    key = readFileSync(file, 'utf8').trim();
  } catch (error) {
    throw new UserError(`Cannot keep the naming key in ${file}: ${messageOf(error)}.`);
  }
  if (key.length >= LEAST_LENGTH) return key;
  throw new UserError(
    `${file} holds no naming key: that is a random text of ${LEAST_LENGTH} characters or more.`,
  );
}
