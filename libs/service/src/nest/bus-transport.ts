import { BusUnavailableError, type Delivery, type Slot, type Subscription } from '@belay/bus';
import {
  checkAnswer,
  compiled,
  DEFAULT_POOL,
  describeIssues,
  LEDGER_API,
  messageOf,
  refusalKind,
  refuse,
  RefusedError,
  UserError,
  WORK,
  type Announcement,
  type LedgerReply,
  type WorkKind,
  type WorkOf,
} from '@belay/contracts';
import { Server, type CustomTransportStrategy } from '@nestjs/microservices';
import { isObservable, lastValueFrom } from 'rxjs';
import { giveUp } from '../give-up.ts';
import type { Platform } from '../platform.ts';
import { traced } from '../tracer.ts';

export interface WorkerSettings {
  /** How much work each service of this process takes on at a time. */
  readonly concurrency: number;
  /** The pools whose tools this process runs. */
  readonly pools: readonly string[] | 'all';
  /** Requests and work wait for it, and are turned away if it rejects. */
  readonly started?: Promise<void>;
  readonly onWorked?: (service: string, ms: number) => void;
}

/** Each service has its own allowance of work, so none can starve another. */
export const SERVICE_OF_WORK: Readonly<Record<WorkKind, string>> = {
  plan_requested: 'planner',
  check_requested: 'guard',
  execution_requested: 'tool-executor',
  read_requested: 'tool-executor',
  list_requested: 'tool-executor',
};

const REQUESTS = { ...LEDGER_API, check_answer: { request: checkAnswer } };
type RequestName = keyof typeof REQUESTS;

/** An error in a worker may be that worker's alone, so others get the work before its run is ended. */
const MOST_FAILED_DELIVERIES = 3;

const WORKERS = [...new Set(Object.values(SERVICE_OF_WORK))].map((service) => ({
  kinds: Object.keys(WORK).filter((kind) => isWorkKind(kind) && SERVICE_OF_WORK[kind] === service),
  pooled: service === 'tool-executor',
}));

/** Carries Nest's message and event handlers over a `Bus`, with acknowledgements, and parses what arrives. */
export class BusTransport extends Server implements CustomTransportStrategy {
  readonly #platform: Platform;
  readonly #settings: WorkerSettings;
  #servers: Subscription[] = [];
  #consumers: Subscription[] = [];

  constructor(platform: Platform, settings: WorkerSettings) {
    super();
    this.#platform = platform;
    this.#settings = settings;
  }

  listen(callback: (error?: unknown) => void): void {
    this.#subscribe().then(() => callback(), callback);
  }

  /** Takes no more work, and resolves when the work in hand is done. Requests are still answered. */
  async drain(): Promise<void> {
    await Promise.all(this.#consumers.splice(0).map((consumer) => consumer.stop()));
  }

  async close(): Promise<void> {
    await this.drain();
    await Promise.all(this.#servers.splice(0).map((server) => server.stop()));
  }

  on(): never {
    throw new Error('The bus transport emits no events of its own.');
  }

  unwrap(): never {
    throw new Error('The bus transport has no client to unwrap; inject the platform instead.');
  }

  async #subscribe(): Promise<void> {
    const { bus } = this.#platform;
    const { concurrency, pools } = this.#settings;
    const names = [...this.messageHandlers.keys()].filter(isRequestName);
    this.#servers = await Promise.all(
      names.map((name) => bus.serve(name, (data) => this.#answer(name, data))),
    );
    const workers = WORKERS.filter(({ kinds }) => kinds.every((kind) => this.messageHandlers.has(kind)));
    this.#consumers = await Promise.all(
      workers.map(({ kinds, pooled }) =>
        bus.consume({ kinds, pools: pooled ? pools : [DEFAULT_POOL], concurrency }, (kind, delivery, slot) =>
          this.#work(kind, delivery, slot),
        ),
      ),
    );
  }

  async #answer(name: RequestName, data: unknown): Promise<LedgerReply> {
    const request = compiled(REQUESTS[name].request).safeParse(data);
    if (!request.success) {
      return {
        ok: false,
        refusal: refuse('invalid', `Bad ${name} request: ${describeIssues(request.error)}.`),
      };
    }
    try {
      const call = (): Promise<unknown> => this.#call(name, request.data);
      const answer = 'ledger' in request.data ? this.#observe('guard', name, request.data, call) : call();
      return { ok: true, value: await answer };
    } catch (error) {
      if (error instanceof RefusedError) return { ok: false, refusal: error.refusal };
      this.#platform.logger.error({ request: name, err: error }, 'A request could not be answered.');
      // The store's errors are of a kind that an operator can mend, so they are waited out.
      const isOutage = error instanceof UserError || error instanceof BusUnavailableError;
      return { ok: false, refusal: refuse(isOutage ? 'unavailable' : 'internal', messageOf(error)) };
    }
  }

  async #work(kind: string, { data, count }: Delivery, slot: Slot): Promise<void> {
    const { logger } = this.#platform;
    const work = isWorkKind(kind) ? compiled(WORK[kind]).safeParse(data).data : undefined;
    if (work === undefined) return logger.warn({ kind, work: data }, 'Dropped work that could not be read.');
    try {
      await this.#observe(SERVICE_OF_WORK[work.kind], kind, 'runId' in work ? work : {}, () =>
        this.#call(kind, Object.assign(work, count > 1 ? { slot, again: true } : { slot })),
      );
    } catch (error) {
      await this.#failed(work, count, error);
    }
  }

  /** Times what a worker does, and adds it to its run's trace. */
  async #observe(
    service: string,
    name: string,
    { runId, traceparent }: Partial<Pick<Announcement, 'runId' | 'traceparent'>>,
    work: () => Promise<unknown>,
  ): Promise<unknown> {
    const { clock, tracer } = this.#platform;
    const span = {
      name: `process ${name}`,
      kind: 'consumer',
      parent: traceparent,
      attributes: { 'belay.run.id': runId },
    } as const;
    const startedAt = clock.elapsed();
    try {
      return await traced(traceparent ? tracer : undefined, span, work);
    } finally {
      this.#settings.onWorked?.(service, clock.elapsed() - startedAt);
    }
  }

  /** Handles work that threw. Throwing here returns the work to the bus, for another delivery. */
  async #failed(work: WorkOf<WorkKind>, deliveries: number, error: unknown): Promise<void> {
    const { logger, closing } = this.#platform;
    const about = { runId: 'runId' in work ? work.runId : undefined, work: work.id };
    switch (refusalKind(error)) {
      case 'stale':
        return logger.debug(about, messageOf(error));
      case 'rejected':
      case 'internal':
        return giveUp(this.#platform, work, error);
      case undefined:
        if (deliveries >= MOST_FAILED_DELIVERIES && !closing.aborted)
          return giveUp(this.#platform, work, error);
        break;
      case 'unavailable':
    }
    logger.warn(about, messageOf(error));
    throw error;
  }

  /** Not `handleEvent`, which resolves even when the handler threw, so that the work would be lost. */
  async #call(pattern: string, data: unknown): Promise<unknown> {
    await this.#settings.started;
    const result: unknown = await this.messageHandlers.get(pattern)?.(data);
    return isObservable(result) ? lastValueFrom(result, { defaultValue: undefined }) : result;
  }
}

function isRequestName(pattern: string): pattern is RequestName {
  return Object.hasOwn(REQUESTS, pattern);
}

function isWorkKind(pattern: string): pattern is WorkKind {
  return Object.hasOwn(WORK, pattern);
}
