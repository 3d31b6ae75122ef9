// After `belay store copy`, two stores hold the same open runs. If both were served, those runs would act twice.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { UserError } from '@belay/contracts';

function markerOf(storeFile: string): string {
  return `${storeFile}.moved`;
}

export function markAsMoved(storeFile: string): void {
  writeFileSync(markerOf(storeFile), 'This store was copied to another. Belay will not serve from it.\n');
}

export function unmarkAsMoved(storeFile: string): void {
  rmSync(markerOf(storeFile), { force: true });
}

export function isMoved(storeFile: string): boolean {
  return existsSync(markerOf(storeFile));
}

export function refuseIfMoved(storeFile: string): void {
  if (!isMoved(storeFile)) return;
  throw new UserError(
    `${storeFile} was copied to another store: set BELAY_STORE_URL to that one, or run \`belay store reopen\` if it was never used.`,
  );
}
