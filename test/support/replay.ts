// Every run that a test makes must replay. Projects check that as they close.
import { existsSync } from 'node:fs';

/** Replays every run in a SQLite store, in this process, and throws at the first that differs. */
export async function expectStoreToReplay(file: string) {
  if (!existsSync(file)) return;
  const { readSqliteStore } = await import('@belay/store');
  await expectToReplay(readSqliteStore(file));
}

/** The same on a server. It makes the store if no ledger did. */
export async function expectServerToReplay(url: string) {
  const { openStoreAt } = await import('@belay/store');
  await expectToReplay(await openStoreAt(url));
}

async function expectToReplay(store) {
  // Past the ledger's index, which would load Nest. In turn, since jiti mixes up imports that overlap.
  const { Replayer } = await import('@belay/evidence');
  const { historyOf } = await import('../../apps/ledger/src/evidence/history.ts');
  try {
    const replayer = new Replayer(historyOf(store, undefined));
    for (let after, atEnd = false; !atEnd;) {
      const page = await store.readAll({ after, types: ['run_started'], limit: 1000 });
      for (const { json } of page.records) {
        const { runId, difference } = await replayer.replay(JSON.parse(json).runId);
        if (difference) throw new Error(`Run ${runId} does not replay: ${JSON.stringify(difference)}`);
      }
      ({ position: after, atEnd } = page);
    }
  } finally {
    await store.close();
  }
}
