import type { Logger } from '@belay/contracts';
import type { Log } from '@belay/journal';
import type { Platform } from '@belay/service';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import type { LedgerOptions } from '../options.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, LOGGER, OPTIONS, PLATFORM, STORE_ID, LOOKUPS } from '../store/store.module.ts';
import { provide, type ValueToken } from '../wiring.ts';
import { Restores } from './restores.ts';
import { SealApi } from './seal-api.ts';
import { Sealer } from './sealer.ts';
import { SavedSealKeeper } from './saved-seal-keeper.ts';

/** Only a ledger with a signing key has one. */
export const SEALER: ValueToken<Sealer | undefined> = Symbol('Sealer');
export const SAVED_SEAL_KEEPER: ValueToken<SavedSealKeeper | undefined> = Symbol('SavedSealKeeper');

const providers = [
  {
    provide: Restores,
    inject: [LOG, Control, LOGGER],
    useFactory: ({ store }: Log, control: Control, logger: Logger): Restores =>
      new Restores(store, control, logger),
  },
  {
    provide: SEALER,
    inject: [LOG, PLATFORM, OPTIONS, STORE_ID, Restores],
    useFactory: (
      log: Log,
      platform: Platform,
      { signing }: LedgerOptions,
      storeId: string,
      restores: Restores,
    ): Sealer | undefined => signing && new Sealer(log, platform, signing, storeId, restores),
  },
  {
    provide: SAVED_SEAL_KEEPER,
    inject: [LOG, PLATFORM, OPTIONS, Restores],
    useFactory: (
      log: Log,
      platform: Platform,
      { savedSealFile }: LedgerOptions,
      restores: Restores,
    ): SavedSealKeeper | undefined =>
      savedSealFile && new SavedSealKeeper(log, platform, savedSealFile, restores),
  },
  provide(SealApi, LOG, { lookups: LOOKUPS, runs: Runs }, SEALER),
];

@Module({ imports: [ControlModule, RunsModule], providers, exports: providers })
export class SealsModule {}
