import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createLocalBus } from '@belay/bus';
import { Members } from '@belay/service';
import { openSqliteStore } from '@belay/store';
import { onTestFinished, vi } from 'vitest';
import { Ledger } from '../ledger.ts';

export const actor = { name: 'admin' };
export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 5 });

/** A real store, and ledgers at work on it with no workers. Their clock stands still until the test moves it. */
export async function ledgersAt(time: string) {
  const folder = mkdtempSync(join(tmpdir(), 'belay-ledger-'));
  const store = await openSqliteStore(join(folder, 'events.db'));
  const ledgers = new Set();
  const timers = new Set();
  const lines = [];
  let [now, elapsed] = [Date.parse(time), 0];
  const stop = (ledger) => {
    ledgers.delete(ledger);
    const closed = ledger.close();
    const hurry = setInterval(() => pass(1000), 20);
    return closed.finally(() => clearInterval(hurry));
  };
  onTestFinished(async () => {
    await Promise.all([...ledgers].map(stop));
    await store.close();
    rmSync(folder, { recursive: true });
  });

  /** Short pauses are polls, and end by themselves. */
  function after(ms, callback) {
    const timer = { at: elapsed + ms, fire: () => timers.delete(timer) && callback() };
    timers.add(timer);
    if (ms <= 500) setTimeout(timer.fire, 2);
    return () => void timers.delete(timer);
  }

  function pass(ms) {
    now += ms;
    elapsed += ms;
    for (const timer of timers) if (timer.at <= elapsed) timer.fire();
  }

  async function start(options = {}) {
    const log = (_fields, text) => void lines.push(text);
    const logger = { debug() {}, info() {}, warn: log, error: log };
    const clock = { now: () => now, elapsed: () => elapsed, after };
    const closing = new AbortController().signal;
    const bus = createLocalBus({ logger });
    const platform = {
      bus,
      members: new Members({ bus, clock }),
      clock,
      logger,
      closing,
      uniqueId: randomUUID,
    };
    const files = {
      projectionsFile: join(folder, 'projections.db'),
      wakeupsFile: join(folder, 'wakeups.db'),
    };
    const ledger = await Ledger.open(platform, { store, ...files, mostActiveRuns: 5000, ...options });
    ledgers.add(ledger);
    ledger.start();
    if (ledger.has('runs')) ledger.triggers.start();
    return ledger;
  }

  return { folder, store, lines, start, stop, pass, setClock: (to) => (now = Date.parse(to)) };
}
