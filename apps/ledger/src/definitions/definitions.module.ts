import { Views } from '@belay/projections';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Catalog } from './catalog.ts';
import { DefinitionApi } from './definition-api.ts';

const providers = [provide(Catalog, LOG), provide(DefinitionApi, Catalog, Control, Views)];

@Module({ imports: [ControlModule], providers, exports: providers })
export class DefinitionsModule {}
