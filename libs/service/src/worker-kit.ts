import { LedgerClient } from './ledger-client.ts';
import type { Platform } from './platform.ts';
import { RunAborts } from './run-aborts.ts';
import { RunReader } from './run-reader.ts';

/** What the workers of one process share, so that each event is folded once among them. */
export class WorkerKit {
  readonly platform: Platform;
  readonly ledger: LedgerClient;
  readonly runs: RunReader;
  readonly aborts: RunAborts;

  constructor(platform: Platform) {
    this.platform = platform;
    this.ledger = new LedgerClient(platform);
    this.runs = new RunReader(this.ledger);
    this.aborts = new RunAborts(platform);
  }
}
