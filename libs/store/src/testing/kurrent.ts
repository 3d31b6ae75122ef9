import { onTestFinished, vi } from 'vitest';
import { startKurrentDouble } from '../../../../test/support/kurrent-double/index.ts';
import { openKurrentStore } from '../kurrent/open.ts';

export async function startDouble(options = {}) {
  const double = await startKurrentDouble(options);
  onTestFinished(() => double.stop());
  return double;
}

export async function open(url) {
  const store = await openKurrentStore(url);
  onTestFinished(() => store.close());
  return store;
}

/** A double and a store on it, which last for one test. */
export async function setUp(options = {}) {
  const double = await startDouble(options);
  return { double, store: await open(double.url) };
}

export const eventually = (call) => vi.waitFor(call, { timeout: 20_000 });
