import { controllerFor } from '@belay/service';
import { Signals } from './signals.ts';

export const SignalsController = controllerFor(Signals, {
  send_signal: (signals, request) => signals.send(request),
});
