import { controllerFor } from '@belay/service';
import { Outbox } from './outbox.ts';

export const OutboxController = controllerFor(Outbox, {
  read_outbox: (outbox) => outbox.status(),
});
