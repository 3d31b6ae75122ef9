import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { provide } from '../wiring.ts';
import { CatalogModule } from './catalog.module.ts';
import { Catalog } from './catalog.ts';
import { DefinitionApi } from './definition-api.ts';
import { RefusedEdits } from './refused-edits.ts';

const providers = [provide(DefinitionApi, Catalog, Control, WakeupIndex), provide(RefusedEdits, Catalog)];

@Module({ imports: [CatalogModule, ControlModule], providers, exports: providers })
export class DefinitionsModule {}
