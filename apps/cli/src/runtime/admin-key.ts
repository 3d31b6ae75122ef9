import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '@belay/contracts';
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
  const draft = `${file}.${process.pid}`;
  explained(file, () => {
    mkdirSync(settings.dataDir, { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${key}\n`, { mode: 0o600, flush: true });
    try {
      // A link appears whole, and only once, however many processes start together.
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  });
  return readAdminKey(settings) ?? key;
}

function explained<T>(file: string, access: () => T): T {
  try {
    return access();
  } catch (error) {
    throw new UserError(`Cannot keep the admin key in ${file}: ${messageOf(error)}.`);
  }
}
