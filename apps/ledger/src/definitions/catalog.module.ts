import { Module } from '@nestjs/common';
import { LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Catalog } from './catalog.ts';

const providers = [provide(Catalog, LOG)];

/** Apart from `DefinitionsModule`, since every role reads pinned versions and only `runs` publishes. */
@Module({ providers, exports: providers })
export class CatalogModule {}
