import { controllerFor } from '@belay/service';
import { DefinitionApi } from './definition-api.ts';
import { RefusedEdits } from './refused-edits.ts';

export const DefinitionsController = controllerFor(DefinitionApi, {
  publish: (definitions, request) => definitions.publish(request),
  retire_definition: (definitions, request) => definitions.retire(request),
  promote_version: (definitions, { actor, ...which }) =>
    definitions.switchVersion({ type: 'promote', ...which, by: actor.name }),
  roll_back_version: (definitions, { actor, ...which }) =>
    definitions.switchVersion({ type: 'roll_back', ...which, by: actor.name }),
  read_definition: (definitions, request) => definitions.read(request),
  list_definitions: (definitions) => definitions.list(),
});

export const RefusedEditsController = controllerFor(RefusedEdits, {
  read_refused_edit: (edits) => edits.read(),
});
