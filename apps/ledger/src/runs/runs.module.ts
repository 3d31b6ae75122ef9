import { Module } from '@nestjs/common';
import { Catalog } from '../definitions/catalog.ts';
import { CatalogModule } from '../definitions/catalog.module.ts';
import { Names } from '../store/names.ts';
import { LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Runs } from './runs.ts';
import { Successors } from './successors.ts';

const providers = [provide(Runs, LOG, Catalog, Names), provide(Successors, Catalog, Runs)];

@Module({ imports: [CatalogModule], providers, exports: providers })
export class RunsModule {}
