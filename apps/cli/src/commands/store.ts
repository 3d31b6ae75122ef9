import type { Command } from 'commander';
import { UserError } from '@belay/contracts';
import { systemClock as clock } from '@belay/service/clock';
import type { CopyProgress, CopyResult } from '@belay/store';
import { addCommand, type JsonOption } from '../command.ts';
import { NegativeResult } from '../exit.ts';
import { markAsMoved } from '../runtime/moved-store.ts';
import { readSettings, type Settings } from '../runtime/settings.ts';
import { print, printJson } from '../terminal/output.ts';
import { clearProgress, showProgress } from '../terminal/progress-bar.ts';

const REDRAW_MS = 100;

export function addStore(program: Command): void {
  const store = program.command('store').description('work on the event store');
  addCommand(store, 'copy', 'copy the SQLite store in the data folder into KurrentDB; run it again to resume')
    .option('--to <url>', 'a kurrentdb:// URL (default: BELAY_STORE_URL)')
    .action(copy);
}

async function copy({ to, json }: JsonOption & { readonly to?: string }): Promise<void> {
  const settings = readSettings(process.env);
  const url = to ?? settings.storeUrl;
  if (url === undefined)
    throw new UserError('Name the KurrentDB to copy into, with --to or BELAY_STORE_URL.');
  const { records, copied } = await copyTo(url, settings);
  if (json) return printJson({ events: records, copied });
  print(`Copied ${copied} events. The target holds all ${records}, verified and in the same order.`);
  if (url !== settings.storeUrl) print('Set BELAY_STORE_URL to its URL to use it.');
}

async function copyTo(url: string, settings: Settings): Promise<CopyResult> {
  const { DifferentHistoryError, freezeSqliteStore, openKurrentStore } = await import('@belay/store');
  const { sqliteStoreFile } = await import('../runtime/adapters.ts');
  const { copyHistory } = await import('@belay/ledger');
  const file = sqliteStoreFile(settings);
  const source = freezeSqliteStore(file);
  try {
    const target = await openKurrentStore(url);
    const onProgress = progressTowards(source.records);
    const result = await copyHistory(source, target, { clock, onProgress }).finally(() => target.close());
    markAsMoved(file);
    return result;
  } catch (error) {
    throw error instanceof DifferentHistoryError ? new NegativeResult(error.message) : error;
  } finally {
    clearProgress();
    await source.close();
  }
}

function progressTowards(total: number): (progress: CopyProgress) => void {
  let drawnAt = -Infinity;
  return ({ stage, done }) => {
    if (done < total && performance.now() - drawnAt < REDRAW_MS) return;
    drawnAt = performance.now();
    showProgress(done, total, `${stage} ${done} of ${total} events`);
  };
}
