import type { Log } from '@belay/journal';
import type { Views } from '@belay/projections';
import type { Platform } from '@belay/service';
import { Admission } from './runs/admission.ts';
import { DefinitionApi } from './definitions/definition-api.ts';
import { Budgets } from './budgets/budgets.ts';
import { Capacity } from './runs/capacity.ts';
import { Catalog } from './definitions/catalog.ts';
import { Chores } from './dispatch/chores.ts';
import { Claims } from './work/claims.ts';
import { Control } from './control/control.ts';
import { Memories } from './memory/memories.ts';
import { Outcomes } from './outcomes/outcomes.ts';
import { OwnCalls } from './work/own-calls.ts';
import { MOST_QUEUED_RUNS, QueueLimit } from './queues/queue-limit.ts';
import { Queues } from './queues/queues.ts';
import { Runs } from './runs/runs.ts';
import { Settlements } from './work/settlements.ts';
import { SharedReviews } from './work/shared-reviews.ts';
import { Slots } from './queues/slots.ts';
import { Successors } from './work/successors.ts';
import { Turns } from './queues/turns.ts';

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
  readonly queueLimit: QueueLimit;
  readonly claims: Claims;
  readonly ownCalls: OwnCalls;
  readonly outcomes: Outcomes;
}

export interface RunLimits {
  /** At this many runs that neither wait nor queue, new intents are refused. */
  readonly mostActiveRuns: number;
  /** The same for the queue of one thread, or of one definition's `concurrency`. */
  readonly mostQueuedRuns?: number | undefined;
}

export function assembleParts(platform: Platform, log: Log, views: Views, limits: RunLimits): Parts {
  const { mostActiveRuns, mostQueuedRuns = MOST_QUEUED_RUNS } = limits;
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
    queueLimit: new QueueLimit(queues, catalog, mostQueuedRuns),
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
