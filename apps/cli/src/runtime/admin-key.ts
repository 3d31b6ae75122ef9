import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '@belay/contracts';
import { createOnce } from './private-file.ts';
import type { Settings } from './settings.ts';

export function adminKeyFile({ dataDir }: Settings): string {
  return join(dataDir, 'admin.key');
}

export function readAdminKey(settings: Settings): string | undefined {
  const file = adminKeyFile(settings);
  if (settings.adminKey !== undefined || !existsSync(file)) return settings.adminKey;
  const key = explained(file, () => readFileSync(file, 'utf8').trim());
  if (key === '') throw new UserError(`The admin key in ${file} is empty; delete the file to get a new one.`);
  return key;
}

export function ensureAdminKey(settings: Settings): string {
  const known = readAdminKey(settings);
  if (known !== undefined) return known;
  const file = adminKeyFile(settings);
  const key = `bly_${randomBytes(32).toString('base64url')}`;
  explained(file, () => createOnce(file, `${key}\n`));
  return readAdminKey(settings) ?? key;
}

function explained<T>(file: string, access: () => T): T {
  try {
    return access();
  } catch (error) {
    throw new UserError(`Cannot keep the admin key in ${file}: ${messageOf(error)}.`);
  }
}
