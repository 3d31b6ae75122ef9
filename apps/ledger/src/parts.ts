import type { Views } from '@belay/projections';
import type { Platform } from '@belay/service';
import { Admission } from './admission.ts';
import { DefinitionApi } from './api/definition-api.ts';
import { Budgets } from './budgets.ts';
import { Capacity } from './capacity.ts';
import { Catalog } from './catalog.ts';
import { Chores } from './chores.ts';
import { Claims } from './claims.ts';
import { Control } from './control.ts';
import type { Log } from './log/stream.ts';
import { Memories } from './memories.ts';
import { Outcomes } from './outcomes.ts';
import { OwnCalls } from './own-calls.ts';
import { Queues } from './queues.ts';
import { Runs } from './runs.ts';
import { Settlements } from './settlements.ts';
import { SharedReviews } from './shared-reviews.ts';
import { Slots } from './slots.ts';
import { Successors } from './successors.ts';
import { Turns } from './turns.ts';

/** The keepers of each kind of stream, and what joins them. */
export interface Parts {
  readonly platform: Platform;
  readonly views: Views;
  readonly chores: Chores;
  readonly catalog: Catalog;
  readonly control: Control;
  readonly definitions: DefinitionApi;
  readonly runs: Runs;
  readonly turns: Turns;
  readonly slots: Slots;
  readonly budgets: Budgets;
  readonly settlements: Settlements;
  readonly successors: Successors;
  readonly sharedReviews: SharedReviews;
  readonly memories: Memories;
  readonly admission: Admission;
  readonly capacity: Capacity;
  readonly claims: Claims;
  readonly ownCalls: OwnCalls;
  readonly outcomes: Outcomes;
}

export function assembleParts(platform: Platform, log: Log, views: Views, mostActiveRuns: number): Parts {
  const catalog = new Catalog(log);
  const control = new Control(log, platform);
  const definitions = new DefinitionApi(catalog, control, views);
  const runs = new Runs(log, catalog);
  const capacity = new Capacity(mostActiveRuns);
  runs.onCommit((before, { state }) => capacity.notice(before, state));
  const queues = new Queues(log);
  const turns = new Turns(queues, runs, control);
  const successors = new Successors(catalog, runs);
  const forCalls = {
    runs,
    memories: new Memories(log),
    admission: new Admission({ definitions, runs, turns, control }, platform.tracer),
    claims: new Claims(runs, control, successors),
  };
  return {
    ...forCalls,
    platform,
    views,
    capacity,
    chores: new Chores(platform.logger),
    catalog,
    control,
    definitions,
    turns,
    successors,
    slots: new Slots(queues, runs),
    budgets: new Budgets(log, runs, control),
    settlements: new Settlements(platform.clock, runs, views),
    sharedReviews: new SharedReviews(log, runs),
    outcomes: new Outcomes(log, runs, views),
    ownCalls: new OwnCalls(forCalls),
  };
}
