import { controllerFor } from '@belay/service';
import { ControlApi } from './control-api.ts';

export const ControlController = controllerFor(ControlApi, {
  place_halt: (control, request) => control.placeHalt(request),
  lift_halt: (control, request) => control.liftHalt(request),
  list_halts: (control) => control.halts(),
});
