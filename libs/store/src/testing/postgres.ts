import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { startPostgres, type PostgresOptions, type TestPostgres } from '../../../../test/support/postgres.ts';
import { openPostgresStore } from '../postgres/open.ts';

/** One server for a suite. It is there from the first test on. */
export function sharedPostgres(options?: PostgresOptions): TestPostgres {
  const postgres = {} as TestPostgres;
  beforeAll(async () => void Object.assign(postgres, await startPostgres(options)));
  afterAll(() => postgres.stop());
  return postgres;
}

/** A store that closes with the test. */
export async function opened(...args: Parameters<typeof openPostgresStore>) {
  const store = await openPostgresStore(...args);
  onTestFinished(() => store.close());
  return store;
}

export function schemaOf(url: string): string {
  return new URLSearchParams(url.split('?')[1]).get('schema') ?? 'belay';
}

export function eventually<Result>(attempt: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(attempt, { timeout: 50_000, interval: 20 });
}
