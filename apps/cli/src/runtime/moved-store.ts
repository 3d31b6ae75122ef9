// After `belay store copy`, two stores hold the same open runs. If both were served, those runs would act twice.
import { existsSync, writeFileSync } from 'node:fs';
import { UserError } from '@belay/contracts';

function markerOf(storeFile: string): string {
  return `${storeFile}.moved`;
}

export function markAsMoved(storeFile: string): void {
  writeFileSync(markerOf(storeFile), 'This store was copied to another. Belay will not serve from it.\n');
}

export function refuseIfMoved(storeFile: string): void {
  const marker = markerOf(storeFile);
  if (!existsSync(marker)) return;
  throw new UserError(
    `${storeFile} was copied to another store: set BELAY_STORE_URL to that one, or delete ${marker} if it was never used.`,
  );
}
