import { Module, type DynamicModule } from '@nestjs/common';
import { LedgerClient } from '../ledger-client.ts';
import type { Platform } from '../platform.ts';
import type { Neighbour } from '../run-reader.ts';
import { WorkerKit } from '../worker-kit.ts';

export const PLATFORM = Symbol('Platform');

/** Offers `PLATFORM`, `LedgerClient` and `WorkerKit` to every service of the process. */
@Module({})
export class PlatformModule {
  static register(platform: Platform, neighbour?: Neighbour): DynamicModule {
    const kit = new WorkerKit(platform, neighbour);
    return {
      module: PlatformModule,
      global: true,
      providers: [
        { provide: PLATFORM, useValue: platform },
        { provide: WorkerKit, useValue: kit },
        { provide: LedgerClient, useValue: kit.ledger },
      ],
      exports: [PLATFORM, WorkerKit, LedgerClient],
    };
  }
}
