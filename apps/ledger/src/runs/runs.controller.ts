import { controllerFor } from '@belay/service';
import { RunApi } from './run-api.ts';

export const RunsController = controllerFor(RunApi, {
  submit: (runs, request) => runs.submit(request),
  cancel: (runs, request) => runs.cancel(request),
  read_summary: (runs, request) => runs.summary(request),
  read_call: (runs, request) => runs.call(request),
  read_events: (runs, request) => runs.events(request),
  read_more_events: (runs, request) => runs.moreEvents(request),
  read_content: (runs, request) => runs.content(request),
  read_content_chunk: (runs, request) => runs.contentChunk(request),
  read_approval: (runs, request) => runs.approvalWithWarning(request),
  read_approval_details: (runs, request) => runs.approvalDetails(request),
  decide_approval: (runs, request) => runs.decideApproval(request),
});
