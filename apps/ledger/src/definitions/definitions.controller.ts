import { controllerFor } from '@belay/service';
import { DefinitionApi } from './definition-api.ts';

export const DefinitionsController = controllerFor(DefinitionApi, {
  publish: (definitions, request) => definitions.publish(request),
  retire_definition: (definitions, request) => definitions.retire(request),
  read_definition: (definitions, request) => definitions.read(request),
  list_definitions: (definitions) => definitions.list(),
});
