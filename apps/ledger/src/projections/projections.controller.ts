import { Views } from '@belay/projections';
import { controllerFor } from '@belay/service';
import { ProjectionApi } from './projection-api.ts';

export const ListsController = controllerFor(Views, {
  list_runs: (views, request) => views.runs(request),
  list_approvals: (views, request) => views.approvals(request),
  read_usage: (views, request) => views.usage(request),
  list_projections: (views) => views.status(),
  list_entries: (views, request) => views.entries(request.name, request),
});

export const ProjectionsController = controllerFor(ProjectionApi, {
  read_entry: (projections, request) => projections.entry(request),
  start_rebuild: (projections, request) => projections.startRebuild(request),
  read_rebuild: (projections, request) => projections.readRebuild(request),
});
