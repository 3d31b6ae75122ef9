import { Module } from '@nestjs/common';
import { CatalogModule } from '../definitions/catalog.module.ts';
import { Catalog } from '../definitions/catalog.ts';
import { DefinitionApi } from '../definitions/definition-api.ts';
import { DefinitionsModule } from '../definitions/definitions.module.ts';
import { RunApiModule } from '../runs/run-api.module.ts';
import { RunApi } from '../runs/run-api.ts';
import { LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { ForkApi } from './fork-api.ts';
import { ReplayApi } from './replay-api.ts';

const providers = [provide(ForkApi, { definitions: DefinitionApi, catalog: Catalog }, LOG, RunApi)];

@Module({ imports: [CatalogModule, DefinitionsModule, RunApiModule], providers, exports: providers })
export class ForkModule {}

const forReplay = [provide(ReplayApi, LOG)];

@Module({ providers: forReplay, exports: forReplay })
export class ReplayModule {}
