// What the ledger asks of workers. Work names a step or call, and all that it needs is in the log.
import { z } from 'zod';
import { recordAnswer } from './commands.ts';
import { runEvent } from './events/run.ts';
import { readPurpose } from './tool.ts';

const task = { id: z.string(), pool: z.string() };

const planTask = z.object({
  ...task,
  kind: z.literal('plan_requested'),
  step: z.int().positive(),
  attempt: z.int().positive(),
});
export type PlanTask = z.infer<typeof planTask>;

const checkTask = z.object({ ...task, kind: z.literal('check_requested') });
export type CheckTask = z.infer<typeof checkTask>;

const executionTask = z.object({
  ...task,
  kind: z.literal('execution_requested'),
  callId: z.string(),
  tool: z.string(),
  attempt: z.int().positive(),
  /** Executors that this tool has left silent in this run, if any. */
  crashes: z.int().optional(),
});
export type ExecutionTask = z.infer<typeof executionTask>;

const readTask = z.object({
  ...task,
  kind: z.literal('read_requested'),
  /** For a lookup or a reconciler. */
  callId: z.string().optional(),
  /** A check may need none. */
  tool: z.string().optional(),
  purpose: readPurpose,
  name: z.string(),
});
export type ReadTask = z.infer<typeof readTask>;

export type Task = PlanTask | CheckTask | ExecutionTask | ReadTask;

const announcement = z.object({
  runId: z.string(),
  definition: z.string(),
  definitionVersion: z.int().positive(),
  /** The bus id of the ledger that announced it, which has the run in its cache. */
  ledger: z.string(),
  /** The ledger that owns the run, if it is another. Workers report there, which moves the run to it. */
  owner: z.string().optional(),
  /** It may have been handed out before, so it may be done already. */
  again: z.boolean(),
  /** The run's last events, which may save the worker from asking for them. */
  tail: z.object({ events: z.array(runEvent), streamBytes: z.int().positive() }).optional(),
  traceparent: z.string().optional(),
});
export type Announcement = z.infer<typeof announcement>;

export const WORK = {
  plan_requested: planTask.extend(announcement.shape),
  check_requested: checkTask.extend(announcement.shape),
  execution_requested: executionTask.extend(announcement.shape),
  read_requested: readTask.extend(announcement.shape),
  /** The worklist of a trigger's firing, which belongs to no run. */
  list_requested: announcement
    .pick({ ledger: true })
    .extend({ ...task, kind: z.literal('list_requested'), firingId: z.string() }),
} as const;
export type WorkKind = keyof typeof WORK;
export type WorkOf<Kind extends WorkKind> = z.infer<(typeof WORK)[Kind]>;

/** The one request that a guard answers: to judge the calls in a planner's report, and pass both on to a ledger. */
export const checkAnswer = announcement
  .pick({ runId: true, ledger: true, owner: true, traceparent: true })
  .extend({ report: recordAnswer });
export type CheckAnswer = z.infer<typeof checkAnswer>;

export const DEFAULT_POOL = 'default';

/** Broadcasts. Each only saves a wait: whoever listens also looks by itself, or has a time-out. */
export const TOPICS = {
  /** A run ended with work in hand. Carries `runEnded`. */
  abort: 'abort',
  /** A run's stream grew. */
  progress: (runId: string): string => `run.${runId}`,
  /** A run has ended, or waits. */
  settled: (runId: string): string => `settled.${runId}`,
  /** A model is writing. Carries `liveText`. */
  text: (runId: string): string => `text.${runId}`,
  /** Someone has come in the middle of a run's reply. Carries `textWanted`. */
  textWanted: 'text-wanted',
  /** The answer to that: the text so far. Carries `liveText`. */
  textAgain: (runId: string): string => `text-again.${runId}`,
  /** A turn of the thread with this stream has begun, paused, gone on or ended. */
  turns: (stream: string): string => `turns.${stream}`,
  /** A key was revoked, or a halt placed or lifted. */
  control: 'control',
  /** Runs were erased. Carries `erasedNotice`. */
  erased: 'erased',
  /** One ledger was asked to rebuild its projections. Carries `rebuildStarted`. */
  rebuild: 'rebuild',
  /** A ledger's lists are falling behind the log. */
  listsBehind: 'lists-behind',
  /** Carries `heartbeat`. */
  heartbeat: 'heartbeat',
  /** Carries `workerHeartbeat`. */
  worker: 'worker',
  /** For the ledger that owns a stream. Carries `forwardedWakeup`. */
  wakeup: (ledger: string): string => `wakeup.${ledger}`,
} as const;

export const workerHeartbeat = z.object({
  services: z.array(z.string()).readonly(),
  pools: z.union([z.array(z.string()).readonly(), z.literal('all')]),
});
export type WorkerHeartbeat = z.infer<typeof workerHeartbeat>;

export const runEnded = z.object({ runId: z.string() });
export const textWanted = z.object({ runId: z.string() });

/** A piece of a reply in the making. It is no part of the log, and `offset` shows where any was lost. */
export const liveText = z.object({
  type: z.literal('text'),
  runId: z.string(),
  step: z.int().positive(),
  attempt: z.int().positive(),
  offset: z.int().nonnegative(),
  text: z.string(),
});
export type LiveText = z.infer<typeof liveText>;
