import type { PublicBus } from '@belay/bus';
import type { Clock, Logger } from '@belay/contracts';
import { Caches, Checkpoints, Contents, type Log } from '@belay/journal';
import { Views, WakeupIndex } from '@belay/projections';
import { LedgerClient, onErased, type Platform, type Tracer } from '@belay/service';
import { Module, type DynamicModule } from '@nestjs/common';
import { Background } from '../background.ts';
import { rolesOf, type LedgerOptions } from '../options.ts';
import { lookupsThrough, type Lookups } from '../projections/lookups.ts';
import { ProjectionFiles } from '../projections/projection-files.ts';
import type { ValueToken } from '../wiring.ts';
import { storeToServe } from './copying.ts';
import { identify } from './identity.ts';
import { Names } from './names.ts';

export const PLATFORM: ValueToken<Platform> = Symbol('Platform');
export const CLOCK: ValueToken<Clock> = Symbol('Clock');
export const LOGGER: ValueToken<Logger> = Symbol('Logger');
export const TRACER: ValueToken<Tracer | undefined> = Symbol('Tracer');
export const OPTIONS: ValueToken<LedgerOptions> = Symbol('LedgerOptions');
export const LOG: ValueToken<Log> = Symbol('Log');
export const STORE_ID: ValueToken<string> = Symbol('StoreId');
export const LOOKUPS: ValueToken<Lookups> = Symbol('Lookups');
export const PUBLIC_BUS: ValueToken<PublicBus | undefined> = Symbol('PublicBus');

/** Offers the platform, the log and the roles' projections to every other module. Their factories then need no I/O. */
@Module({})
export class StoreModule {
  static async open(platform: Platform, options: LedgerOptions): Promise<DynamicModule> {
    const { clock, logger, tracer, nextTurn } = platform;
    const { projectionsFile, wakeupsFile, publicSide } = options;
    const store = await storeToServe(options.store, clock);
    const bare = { store, contents: new Contents(store), clock };
    const { storeId, names } = await identify(bare, platform.uniqueId(), options.namingKey);
    const contents = new Contents(store, names.salter);
    const background = new Background(logger);
    const checkpoints = new Checkpoints(
      { store, contents, clock },
      logger,
      background,
      options.checkpointEvery,
    );
    const caches = new Caches();
    onErased(platform, (notice) => caches.forget(notice));
    const log = { store, contents, clock, checkpoints, caches };
    await publicSide?.bus.join(storeId);
    const sources = { store, logger, nextTurn, readContent: (hash: string) => contents.get(hash) };
    const roles = rolesOf(options);
    const views = roles.includes('projector') ? await Views.open(projectionsFile, sources) : undefined;
    const index = roles.includes('runs') ? await WakeupIndex.open(wakeupsFile, sources) : undefined;
    const sets = [views, index].filter((set) => set !== undefined);
    const providers = [
      { provide: PLATFORM, useValue: platform },
      { provide: CLOCK, useValue: clock },
      { provide: LOGGER, useValue: logger },
      { provide: TRACER, useValue: tracer },
      { provide: OPTIONS, useValue: options },
      { provide: LOG, useValue: log },
      { provide: STORE_ID, useValue: storeId },
      { provide: Names, useValue: names },
      { provide: PUBLIC_BUS, useValue: publicSide?.bus },
      ...sets.map((set) => ({ provide: set.constructor, useValue: set })),
      { provide: ProjectionFiles, useValue: new ProjectionFiles(platform, sets) },
      { provide: LOOKUPS, useValue: views ?? lookupsThrough(new LedgerClient(platform)) },
      { provide: Background, useValue: background },
    ];
    return { module: StoreModule, global: true, providers, exports: providers };
  }
}
