import { controllerFor } from '@belay/service';
import { Triggers } from './triggers.ts';

export const TriggersController = controllerFor(Triggers, {
  list_triggers: (triggers, { name }) => triggers.status(name),
  take_list: ({ firings }, request) => firings.takeList(request),
  record_list: ({ firings }, request) => firings.recordList(request).then(() => ({})),
});
