// `belay-harness/nest`. It imports only Nest's types, so it works with whichever copy of Nest the user has.
import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import { BelayClient } from './client/belay-client.ts';
import type { ClientOptions } from './client/types.ts';
import { BelayNats } from './nats/belay-nats.ts';
import type { NatsClientOptions } from './nats/types.ts';

export { BelayClient, BelayNats };

export interface BelayModuleOptions {
  readonly http?: ClientOptions;
  readonly nats?: NatsClientOptions;
}

export type BelayModuleAsyncOptions = Pick<ModuleMetadata, 'imports'> &
  Pick<FactoryProvider<BelayModuleOptions>, 'inject' | 'useFactory'>;

const OPTIONS = Symbol('BelayModuleOptions');

/** Provides `BelayClient` and `BelayNats` to the whole application, and closes the second when it stops. */
export class BelayModule {
  static forRoot(options: BelayModuleOptions = {}): DynamicModule {
    return BelayModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync({ imports = [], inject = [], useFactory }: BelayModuleAsyncOptions): DynamicModule {
    return {
      module: BelayModule,
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, inject, useFactory },
        {
          provide: BelayClient,
          inject: [OPTIONS],
          useFactory: ({ http }: BelayModuleOptions) => new BelayClient(http),
        },
        {
          provide: BelayNats,
          inject: [OPTIONS],
          useFactory: ({ nats }: BelayModuleOptions) => new BelayNats(nats),
        },
        {
          provide: Symbol('BelayShutdown'),
          inject: [BelayNats],
          useFactory: (nats: BelayNats) => ({ onApplicationShutdown: () => nats.close() }),
        },
      ],
      exports: [BelayClient, BelayNats],
    };
  }
}
