import { Module } from '@nestjs/common';
import { DefinitionApi } from '../definitions/definition-api.ts';
import { DefinitionsModule } from '../definitions/definitions.module.ts';
import { LOG, LOOKUPS } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Memories } from './memories.ts';
import { NoteApi } from './note-api.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(Memories, LOG, Names),
  provide(NoteApi, { lookups: LOOKUPS, definitions: DefinitionApi, memories: Memories }),
];

@Module({ imports: [DefinitionsModule], providers, exports: providers })
export class MemoryModule {}
