import { readFileSync, statSync } from 'node:fs';
import { parse } from 'dotenv';
import { messageOf, UserError } from '@belay/contracts';
import { decodeFile } from './decode-file.ts';

const FILE = '.env';

/** Adds what `.env` sets and the real environment does not. It goes into `process.env`, where code tools look. */
export async function loadDotEnv(): Promise<void> {
  for (const [name, value] of Object.entries(parse(await readDotEnv()))) process.env[name] ??= value;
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
