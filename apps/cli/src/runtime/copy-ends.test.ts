import { describe, expect, it } from 'vitest';
import { isSameStore, openSource, openTarget } from './copy-ends.ts';

describe('the ends of a copy', () => {
  it('knows one SQLite store under two names', () => {
    expect(isSameStore(`sqlite:${process.cwd()}/data`, 'sqlite:./data/events.db')).toBe(true);
    expect(isSameStore('sqlite:data', 'sqlite:other')).toBe(false);
    expect(isSameStore('postgres://one/db', 'postgres://two/db')).toBe(false);
  });

  it.each([openSource, openTarget])('says how to name a folder', async (open) => {
    await expect(open('./data')).rejects.toThrow('sqlite:<data folder>');
  });
});
