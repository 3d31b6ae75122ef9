import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import { BelayClient } from './client/belay-client.js';
import type { ClientOptions } from './client/types.js';
import { BelayNats } from './nats/belay-nats.js';
import type { NatsClientOptions } from './nats/types.js';
export { BelayClient, BelayNats };
export interface BelayModuleOptions {
    readonly http?: ClientOptions;
    readonly nats?: NatsClientOptions;
}
export type BelayModuleAsyncOptions = Pick<ModuleMetadata, 'imports'> & Pick<FactoryProvider<BelayModuleOptions>, 'inject' | 'useFactory'>;
export declare class BelayModule {
    static forRoot(options?: BelayModuleOptions): DynamicModule;
    static forRootAsync({ imports, inject, useFactory }: BelayModuleAsyncOptions): DynamicModule;
}
