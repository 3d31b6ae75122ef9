import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { CatalogModule } from '../definitions/catalog.module.ts';
import { Catalog } from '../definitions/catalog.ts';
import { Names } from '../store/names.ts';
import { provide } from '../wiring.ts';
import { Masks } from './masks.ts';

const providers = [provide(Masks, Catalog, WakeupIndex, Names)];

@Module({ imports: [CatalogModule], providers, exports: providers })
export class MaskingModule {}
