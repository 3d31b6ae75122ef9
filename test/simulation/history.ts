// What the simulated world saw. The checkers judge this, and use none of the product's own folds.
import type {
  BudgetEvent,
  ControlEvent,
  DefinitionEvent,
  ErasureEvent,
  EventOf,
  FiringEvent,
  JsonObject,
  RunEvent,
  RunEventType,
  SignalEvent,
  Summary,
  ToolSpec,
} from '@belay/contracts';
import type { FeedRecord, NewRecord } from '@belay/store';
import type { Ballot } from './people.ts';
import type { World } from './world.ts';

/** `tick` orders things that happen within one millisecond. */
export interface Moment {
  readonly at: number;
  readonly tick: number;
}

export interface ToolStart {
  readonly tool: ToolSpec;
  readonly runId: string;
  readonly callId: string;
  readonly attempt: number;
  readonly args: JsonObject;
  /** Asked for by the definition, not the model. */
  readonly readOnly: boolean;
  readonly started: Moment;
  /** How many events of its run were on disk. */
  readonly durable: number;
  landed?: Moment;
  /** The tool's own side has not finished with it. */
  inFlight: boolean;
  /** An earlier child of the same parent call had made it, with the same idempotency key. */
  inherited?: true;
  /** It answered that it had done nothing. */
  refused?: true;
  /** While it was in flight, a person forced a retry, or gave one that reached the ledger only after the wait. */
  misjudged?: true;
  /** What a read answered. */
  result?: JsonObject;
}

export interface Stop {
  readonly covers: (run: EventOf<'run_started'>, tool: string | undefined) => boolean;
  readonly committed: Moment;
  confirmed?: Moment;
  lifted?: Moment;
}

export class History {
  readonly runs = new Map<string, RunEvent[]>();
  /** Acknowledgements of intents, and whether the run was on disk by then. */
  readonly accepted: { summary: Summary; stored: boolean; answered: Moment }[] = [];
  readonly firings: FiringEvent[] = [];
  readonly signals: { event: SignalEvent; stored: Moment }[] = [];
  /** The runs that have a receipt. */
  /** For each erased run, how many tools had started by then. */
  readonly erased = new Map<string, number>();
  /** What each legal hold was said to keep and, once its release is asked for, which of those were erased by then. */
  readonly legalHolds: { runs: string[]; lost?: string[] }[] = [];
  readonly erasures = new Map<string, ErasureEvent[]>();
  readonly starts: ToolStart[] = [];
  readonly modelCalls: { plan: string; system: string; usd: number }[] = [];
  readonly decisions: { callId: string; decision: string; force: boolean; made: Moment }[] = [];
  readonly ballots: Ballot[] = [];
  /** Runs that someone has asked to cancel. */
  readonly cancelled = new Set<string>();
  /** Halts and revocations, by the id of the halt or the key. */
  readonly stops = new Map<string, Stop>();
  /** When a ledger first sent each event to the store, by hash. */
  readonly decided = new Map<string, Moment>();
  /** The instructions of each definition, by name and version. */
  readonly editions = new Map<string, string>();
  /** When each definition's second version was stored, by name. */
  readonly superseded = new Map<string, Moment>();
  /** Errors that no injected fault explains. */
  readonly surprises: string[] = [];
  /** Records of any stream but the outbox's. */
  records = 0;
  /** What the budget streams count as used, by stream. */
  readonly used = new Map<string, { budget: string; amount: number }>();
  /** What undos have given back to budgets. */
  returned = 0;
  /** The earlier call that each of an undo's questions is about. */
  readonly #settles = new Map<string, string>();
  onRunEvent: (event: RunEvent) => void = () => {};
  onSignalEvent: (event: SignalEvent) => void = () => {};
  readonly #world: World;
  readonly #offeredAt = new Map<string, Moment>();
  #ticks = 0;

  constructor(world: World) {
    this.#world = world;
  }

  moment(): Moment {
    return { at: this.#world.now, tick: ++this.#ticks };
  }

  offered(records: readonly NewRecord[]): void {
    for (const { id } of records) if (!this.#offeredAt.has(id)) this.#offeredAt.set(id, this.moment());
  }

  committed({ id, stream, type, json }: FeedRecord): void {
    if (stream.startsWith('outbox-')) return;
    this.records++;
    const event = JSON.parse(json) as RunEvent | ControlEvent | DefinitionEvent | FiringEvent | BudgetEvent;
    this.#world.count(event.type === 'run_ended' ? `ended: ${event.status}` : `event: ${event.type}`);
    if (type === 'erasure_requested') this.decided.set(event.hash, this.#offeredAt.get(id)!);
    if (type === 'run_erased') this.erased.set(stream.slice('run-'.length), this.starts.length);
    else if (stream.startsWith('erasure-'))
      this.erasures.set(stream, [...(this.erasures.get(stream) ?? []), JSON.parse(json) as ErasureEvent]);
    else if ('definitionVersion' in event) {
      this.decided.set(event.hash, this.#offeredAt.get(id)!);
      this.runs.set(event.runId, [...this.eventsOf(event.runId), event]);
      if (event.type === 'undo_doubted') this.#settles.set(event.callId, event.settles);
      this.onRunEvent(event);
    } else if (stream.startsWith('signal-')) {
      const signalEvent = JSON.parse(json) as SignalEvent;
      this.signals.push({ event: signalEvent, stored: this.moment() });
      this.onSignalEvent(signalEvent);
    } else if ('firingId' in event) {
      this.firings.push(event);
    } else if (event.type === 'definition_published') {
      if (event.version === 2) this.superseded.set(event.name, this.moment());
      this.editions.set(
        `${event.name} ${event.version}`,
        (event.content as { instructions: string }).instructions,
      );
    } else if (event.type === 'budget_held') {
      const amount = (this.used.get(stream)?.amount ?? 0) + Number(event.amount);
      this.used.set(stream, { budget: event.budget, amount });
    } else if (event.type === 'budget_settled') {
      this.used.get(stream)!.amount += Number(event.spent) - Number(event.held);
      this.returned += Number(event.returned ?? 0);
    } else if (event.type === 'key_revoked') {
      this.stops.set(event.keyId, { covers: (run) => run.keyId === event.keyId, committed: this.moment() });
    } else if (event.type === 'halt_placed') {
      const covers: Stop['covers'] = (run, tool) =>
        (event.definition === undefined || event.definition === run.definition) &&
        (event.tool === undefined || event.tool === tool);
      this.stops.set(event.haltId, { covers, committed: this.moment() });
    } else if (event.type === 'halt_lifted') this.stops.get(event.haltId)!.lifted = this.moment();
  }

  eventsOf(runId: string): RunEvent[] {
    return this.runs.get(runId) ?? [];
  }

  all<Type extends RunEventType>(runId: string, type: Type): EventOf<Type>[] {
    return this.eventsOf(runId).filter((event): event is EventOf<Type> => event.type === type);
  }

  startOf(runId: string): EventOf<'run_started'> {
    return this.all(runId, 'run_started')[0];
  }

  endOf(runId: string): EventOf<'run_ended'> | undefined {
    return this.all(runId, 'run_ended')[0];
  }

  pendingApprovals(runId: string): string[] {
    const closed = [...this.all(runId, 'approval_decided'), ...this.all(runId, 'approval_withdrawn')];
    return this.all(runId, 'approval_requested')
      .map(({ approvalId }) => approvalId)
      .filter((approvalId) => !closed.some((it) => it.approvalId === approvalId));
  }

  /** Whether an erasure has named it, and so may have cancelled it. */
  cameUnderErasure(runId: string): boolean {
    return [...this.erasures.values()].flat().some((it) => 'runIds' in it && it.runIds.includes(runId));
  }

  /** Every start of a tool that the model's call led to. */
  attemptsAt(callId: string): ToolStart[] {
    const made = this.#settles.get(callId) ?? callId;
    return this.starts.filter((start) => start.callId === made && !start.readOnly);
  }
}
