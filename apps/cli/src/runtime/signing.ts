// The files that sealing keeps outside the store.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '@belay/contracts';
import { newPrivateKeyPem, parseKeyring, parseObject, type Keyring, type SavedSeal } from '@belay/evidence';
import type { Signing, SavedSealFile } from '@belay/ledger';
import { z } from 'zod';
import { createOnce, replaceWhole } from './private-file.ts';
import type { Settings } from './settings.ts';

const savedSeal = z.object({ seq: z.int().nonnegative(), hash: z.string(), at: z.string().optional() });

function savedSealFile({ dataDir }: Settings): string {
  return join(dataDir, 'last-seal.json');
}

export function readSavedSeal(settings: Settings): SavedSeal | undefined {
  const file = savedSealFile(settings);
  return existsSync(file) ? savedSeal.safeParse(parseObject(readFileSync(file, 'utf8'))).data : undefined;
}

/** Makes the key at first use. */
export function openKeyring({ signingKeyFile: file }: Settings): Keyring {
  let text: string;
  try {
    if (!existsSync(file)) createOnce(file, newPrivateKeyPem());
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw new UserError(`Cannot keep the signing key in ${file}: ${messageOf(error)}.`);
  }
  return parseKeyring(text, file);
}

/** The old key stays in the file, to sign the handover. */
export function rotateKey(settings: Settings): Keyring {
  const file = settings.signingKeyFile;
  openKeyring(settings);
  replaceWhole(file, newPrivateKeyPem() + readFileSync(file, 'utf8'), { flush: true });
  return openKeyring(settings);
}

export function savedSealFileOf(settings: Settings): SavedSealFile {
  return {
    readSavedSeal: () => readSavedSeal(settings),
    writeSavedSeal: (seal) => replaceWhole(savedSealFile(settings), JSON.stringify(seal)),
  };
}

export function signingFor(settings: Settings): Signing {
  openKeyring(settings);
  return {
    everyMs: settings.sealEveryMs,
    keyring: () => openKeyring(settings),
    ...savedSealFileOf(settings),
  };
}
