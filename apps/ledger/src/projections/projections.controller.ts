import { refuse, RefusedError, shorten, type ProjectionEntry, type RequestOf } from '@belay/contracts';
import { Views } from '@belay/projections';
import { controllerFor } from '@belay/service';
import { ProjectionFiles } from './projection-files.ts';

export const ListsController = controllerFor(Views, {
  list_runs: (views, request) => views.runs(request),
  list_approvals: (views, request) => views.approvals(request),
  read_usage: (views, request) => views.usage(request),
  list_entries: (views, request) => views.entries(request.name, request),
  read_entry: readEntry,
  find_approval: async (views, { approvalId, viewer }) => (await views.approval(approvalId, viewer)) ?? null,
  find_runs_with_ref: (views, { ref }) => views.runsWithRef(ref),
  find_memory_keys: (views, { definition, after, limit }) => views.memoryKeys(definition, after, limit),
  find_seals: (views, { stream }) => views.sealsOf(stream),
  find_links: (views, { keys }) => views.linked(keys),
  find_ended_runs: (views, request) => views.endedRuns(request),
  scrub_projections: (views, { stream }) => views.scrub(stream),
});

export const ProjectionsController = controllerFor(ProjectionFiles, {
  list_projections: (files) => files.status(),
  start_rebuild: (files, request) => files.startRebuild(request),
  read_rebuild: (files, request) => files.readRebuild(request),
});

async function readEntry(views: Views, { name, key }: RequestOf<'read_entry'>): Promise<ProjectionEntry> {
  const entry = await views.entry(name, key);
  if (entry) return entry;
  throw new RefusedError(
    refuse('not_found', `The projection ${name} has no entry ${JSON.stringify(shorten(key, 64))}.`),
  );
}
