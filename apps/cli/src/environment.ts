import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { parse } from 'dotenv';
import { messageOf, UserError } from '@belay/contracts';

const FILE = '.env';

/** Adds what `.env` sets and the real environment does not. It goes into `process.env`, where code tools look. */
export async function loadDotEnv(): Promise<void> {
  for (const [name, value] of Object.entries(parse(await readDotEnv()))) process.env[name] ??= value;
}

async function readDotEnv(): Promise<string> {
  try {
    // Python projects often have a folder by this name.
    const found = statSync(FILE, { throwIfNoEntry: false });
    if (!found || found.isDirectory()) return '';
    const bytes = readFileSync(FILE);
    // The usual file needs no decoder, and the library that has one is slow to load.
    if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
    const { decodeText } = await import('@belay/definitions');
    return decodeText(bytes);
  } catch (error) {
    throw new UserError(`${FILE} could not be read: ${messageOf(error)}`);
  }
}
