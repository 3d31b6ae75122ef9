import { controllerFor } from '@belay/service';
import { WorkerApi } from './worker-api.ts';

export const WorkersController = controllerFor(WorkerApi, {
  claim_model: (workers, request) => workers.claimModel(request),
  claim_call: (workers, request) => workers.claimCall(request),
  record_verdicts: (workers, request) => workers.recordVerdicts(request),
  record_checked_answer: (workers, request) => workers.recordCheckedAnswer(request),
  record_outcome: (workers, request) => workers.recordOutcome(request),
  record_answer: (workers, { runId, ...command }) =>
    workers.record(runId, { type: 'record_answer', ...command }),
  record_read: (workers, { runId, ...command }) => workers.record(runId, { type: 'record_read', ...command }),
  record_compaction: (workers, { runId, ...command }) =>
    workers.record(runId, { type: 'record_compaction', ...command }),
  give_up: (workers, { runId, ...command }) => workers.record(runId, { type: 'give_up', ...command }),
  retake: (workers, { runId, ...command }) => workers.record(runId, { type: 'retake', ...command }),
});
