// The note of each erasure that is kept outside the store, beside the last seal.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonIn } from '@belay/contracts';
import type { SavedErasures } from '@belay/ledger';
import { z } from 'zod';
import type { Settings } from './settings.ts';

const savedErasure = z.object({
  erasureId: z.string(),
  by: z.string(),
  reason: z.string().optional(),
  runIds: z.array(z.string()),
});

export function savedErasuresOf({ dataDir }: Settings): SavedErasures {
  const file = join(dataDir, 'erasures.jsonl');
  return {
    read: () =>
      (existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []).flatMap(
        (line) => savedErasure.safeParse(jsonIn(line)).data ?? [],
      ),
    // The line break comes first, so that a line which a crash cut short spoils no other.
    add: (erasure) => appendFileSync(file, `\n${JSON.stringify(erasure)}`, { mode: 0o600, flush: true }),
  };
}
