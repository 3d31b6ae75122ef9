import type { Command } from 'commander';
import { UserError } from '@belay/contracts';
import type { CopyProgress, CopyResult } from '@belay/store';
import { addCommand, type JsonOption } from '../command.ts';
import { NegativeResult } from '../exit.ts';
import { readSettings } from '../runtime/settings.ts';
import { print, printJson } from '../terminal/output.ts';
import { clearProgress, showProgress } from '../terminal/progress-bar.ts';

const REDRAW_MS = 100;
const URLS = 'postgres://…, kurrentdb://… or sqlite:<data folder>';

export function addStore(program: Command): void {
  const store = program.command('store').description('work on the event store');
  addCommand(store, 'copy', 'move the log from one store to another; run it again to resume')
    .option('--from <url>', `${URLS} (default: the SQLite store in BELAY_DATA)`)
    .option('--to <url>', `${URLS} (default: BELAY_STORE_URL)`)
    .action(copy);
  addCommand(store, 'reopen', 'let ledgers start again on a store whose copy was never used').action(reopen);
}

async function copy({ from, to, json }: JsonOption & { from?: string; to?: string }): Promise<void> {
  const { storeUrl, dataDir } = readSettings(process.env);
  const url = to ?? storeUrl;
  if (url === undefined) throw new UserError('Name the store to copy into, with --to or BELAY_STORE_URL.');
  const { records, copied } = await copyBetween(from ?? `sqlite:${dataDir}`, url);
  if (json) return printJson({ events: records, copied });
  print(`Copied ${copied} events. The target holds all ${records}, verified and in the same order.`);
  if (url.startsWith('sqlite:')) print('To use it, set BELAY_DATA to its folder and unset BELAY_STORE_URL.');
  else if (url !== storeUrl) print('Set BELAY_STORE_URL to its URL to use it.');
}

async function copyBetween(from: string, to: string): Promise<CopyResult> {
  const { DifferentHistoryError, isSameStore, openSource, openTarget } =
    await import('../runtime/copy-ends.ts');
  if (isSameStore(from, to)) throw new UserError('The source and the target are the same store.');
  const { copyHistory } = await import('@belay/ledger');
  const source = await openSource(from);
  try {
    const { passed, remaining = 0 } = await source.store.readAll({ after: undefined, limit: 1 });
    const target = await openTarget(to);
    const onProgress = progressTowards(passed + remaining);
    return await copyHistory(source, target, onProgress).finally(() => target.store.close());
  } catch (error) {
    throw error instanceof DifferentHistoryError ? new NegativeResult(error.message) : error;
  } finally {
    clearProgress();
    await source.store.close();
  }
}

async function reopen({ json }: JsonOption): Promise<void> {
  const { storeUrl, dataDir } = readSettings(process.env);
  const { openSource } = await import('../runtime/copy-ends.ts');
  const { store, marks } = await openSource(storeUrl ?? `sqlite:${dataDir}`);
  try {
    const reopened = (await marks.state()) === 'moved';
    await marks.note({ type: 'reopen' });
    if (json) printJson({ reopened });
    else
      print(
        reopened
          ? 'Ledgers may start on this store again. Never serve its copy.'
          : 'This store has not moved.',
      );
  } finally {
    await store.close();
  }
}

/** Not every store can tell its length, so the total may turn out too low. */
function progressTowards(total: number): (progress: CopyProgress) => void {
  let drawnAt = -Infinity;
  return ({ stage, done }) => {
    if (done !== total && performance.now() - drawnAt < REDRAW_MS) return;
    drawnAt = performance.now();
    if (done > total) showProgress(0, 0, `${stage} ${done} events`);
    else showProgress(done, total, `${stage} ${done} of ${total} events`);
  };
}
