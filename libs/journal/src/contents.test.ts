import { sha256 } from '@belay/contracts';
import { expect, it, vi } from 'vitest';
import { temporaryStore } from '@belay/store/testing';
import { Contents } from './contents.ts';

it("stores content though it overtakes another writer's append of the same", async () => {
  const { store } = await temporaryStore();
  vi.spyOn(store, 'append').mockResolvedValueOnce('conflict');
  const [contents, json] = [new Contents(store), '"large"'];
  await contents.put({ hash: sha256(json), json });
  expect(await contents.get(sha256(json))).toBe(json);
});
