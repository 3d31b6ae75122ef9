import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { UserError } from '@belay/contracts';
import type { Verification } from '@belay/evidence';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { NegativeResult } from '../exit.ts';
import { readSettings } from '../runtime/settings.ts';
import { print, printJson } from '../terminal/output.ts';
import { clearProgress, showProgress } from '../terminal/progress-bar.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { count } from '../views/format.ts';

export function addSeals(program: Command): void {
  addCommand(program, 'export', 'print as JSON Lines a run and what proves it, or the data of a person')
    .argument('[runId]')
    .option('--subject <value>', 'the person, as privacy.subject names them')
    .action(printExport);
  addCommand(program, 'verify', 'check an export offline, or with no file, the whole store')
    .argument('[file]', 'an export, or - for standard input')
    .option('--public-key <key>', 'the only signer to trust: PEM or base64, or a file that holds it')
    .action(verify);
  addCommand(program, 'signer', 'print the public half of the seal key')
    .option('--rotate', 'make a new seal key first; the old one hands over to it')
    .action(signer);
}

function printExport(runId: string | undefined, { subject }: { subject?: string }): Promise<void> {
  if ((runId === undefined) === (subject === undefined))
    throw new UserError("Give a run's id, or --subject.");
  return withLedger(({ client }) => {
    const bytes = subject === undefined ? client.exportRun(runId ?? '') : client.exportSubject(subject);
    return pipeline(bytes, process.stdout, { end: false });
  });
}

async function signer({ rotate, json }: JsonOption & { rotate?: boolean }): Promise<void> {
  const { openKeyring, rotateKey } = await import('../runtime/signing.ts');
  const { publicKey } = (rotate ? rotateKey : openKeyring)(readSettings(process.env)).current;
  if (json) printJson({ publicKey });
  else print(publicKey);
}

async function verify(
  file: string | undefined,
  { publicKey, json }: JsonOption & { publicKey?: string },
): Promise<void> {
  const { parsePublicKeys, verifyExport } = await import('@belay/evidence');
  const keyText = publicKey !== undefined && isFile(publicKey) ? readFileSync(publicKey, 'utf8') : publicKey;
  const pinned = keyText === undefined ? undefined : parsePublicKeys(keyText, '--public-key');
  const result = await (file === undefined ? verifyWholeStore(pinned) : verifyExport(linesOf(file), pinned));
  if (json) printJson(result);
  else print(...describe(result).map(safeLine));
  const [first] = result.flaws;
  if (first) throw new NegativeResult(`Verification failed, first at ${first.where}: ${first.what}.`);
}

function isFile(path: string): boolean {
  return existsSync(path) && !statSync(path).isDirectory();
}

async function* linesOf(file: string): AsyncGenerator<string> {
  if (file !== '-' && !isFile(file)) throw new UserError(`There is no file ${file}.`);
  const input = file === '-' ? process.stdin : createReadStream(file);
  // An editor may have put a byte order mark first.
  for await (const line of createInterface({ input, crlfDelay: Infinity })) yield line.replace(/^\uFEFF/, '');
}

async function verifyWholeStore(pinned: string[] | undefined): Promise<Verification> {
  const { parsePublicKeys, verifyStore } = await import('@belay/evidence');
  const { openStoreToRead, sqliteStoreFile } = await import('../runtime/adapters.ts');
  const { readSavedSeal } = await import('../runtime/signing.ts');
  const settings = readSettings(process.env);
  if (settings.storeUrl === undefined && !existsSync(sqliteStoreFile(settings))) {
    throw new UserError(`There is no store in ${settings.dataDir}; name an export, or set BELAY_DATA.`);
  }
  const keyFile = settings.signingKeyFile;
  const trusted =
    pinned ?? (isFile(keyFile) ? parsePublicKeys(readFileSync(keyFile, 'utf8'), keyFile) : undefined);
  const savedSeal = readSavedSeal(settings);
  const store = await openStoreToRead(settings);
  try {
    const onProgress = (done: number, remaining = 0): void =>
      showProgress(done, done + remaining, `${done} events`);
    return await verifyStore(store, { trusted, savedSeal, onProgress });
  } finally {
    clearProgress();
    await store.close();
  }
}

function describe(result: Verification): string[] {
  const { ok, flaws, events, unsealed, erased = 0, signer: key, sealedAt, pinned } = result;
  if (!ok) return flaws.map(({ where, what }) => `${where}: ${what}`);
  const receipts = erased > 0 ? [`Of ${count(erased, 'erased run')}, only the receipt is left.`] : [];
  if (key === null)
    return [`The hashes of all ${events} events are in order, but nothing is sealed yet.`, ...receipts];
  return [
    `Verified ${events} events, last sealed at ${sealedAt} by ${key}`,
    ...receipts,
    ...(unsealed > 0 ? [`The last ${unsealed} are chained, but not yet sealed.`] : []),
    ...(pinned ? [] : ['Anyone can make a key: add --public-key to check that this is the right one.']),
  ];
}
