// The notes of erasures and legal holds that are kept outside the store, beside the last seal.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonIn, legalHoldChange, type LegalHoldChange } from '@belay/contracts';
import type { SavedErasures, SavedList } from '@belay/ledger';
import { z } from 'zod';
import type { Settings } from './settings.ts';

const savedErasure = z.object({
  erasureId: z.string(),
  by: z.string(),
  reason: z.string().optional(),
  runIds: z.array(z.string()),
});

export function savedErasuresOf({ dataDir }: Settings): SavedErasures {
  return savedList(join(dataDir, 'erasures.jsonl'), savedErasure);
}

export function savedLegalHoldsOf({ dataDir }: Settings): SavedList<LegalHoldChange> {
  return savedList(join(dataDir, 'legal-holds.jsonl'), legalHoldChange);
}

function savedList<Entry>(file: string, schema: z.ZodType<Entry>): SavedList<Entry> {
  return {
    read: () =>
      (existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []).flatMap(
        (line) => schema.safeParse(jsonIn(line)).data ?? [],
      ),
    // The line break comes first, so that a line which a crash cut short spoils no other.
    add: (entry) => appendFileSync(file, `\n${JSON.stringify(entry)}`, { mode: 0o600, flush: true }),
  };
}
