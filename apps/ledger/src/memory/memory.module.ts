import { Views } from '@belay/projections';
import { Module } from '@nestjs/common';
import { DefinitionApi } from '../definitions/definition-api.ts';
import { DefinitionsModule } from '../definitions/definitions.module.ts';
import { LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Memories } from './memories.ts';
import { NoteApi } from './note-api.ts';

const providers = [
  provide(Memories, LOG),
  provide(NoteApi, { views: Views, definitions: DefinitionApi, memories: Memories }),
];

@Module({ imports: [DefinitionsModule], providers, exports: providers })
export class MemoryModule {}
