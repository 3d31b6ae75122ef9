import type { PublicBus, Subscription } from '@belay/bus';
import { messageOf } from '@belay/contracts';
import { Contents, type Log } from '@belay/journal';
import { Views } from '@belay/projections';
import type { Platform } from '@belay/service';
import type { Connection, EventStore } from '@belay/store';
import { ControlApi } from './control/control-api.ts';
import type { DefinitionApi } from './definitions/definition-api.ts';
import { EvidenceApi } from './evidence/evidence-api.ts';
import { KeyApi } from './control/key-api.ts';
import { NoteApi } from './memory/note-api.ts';
import { ProjectionApi } from './projections/projection-api.ts';
import { RunApi } from './runs/run-api.ts';
import { SealApi } from './seals/seal-api.ts';
import { WorkerApi } from './work/worker-api.ts';
import { Dispatcher } from './dispatch/dispatcher.ts';
import { storeIdOf } from './store/identity.ts';
import { Intake } from './intake/intake.ts';
import { takeOutcomes } from './intake/outcome-intake.ts';
import type { Outcomes } from './outcomes/outcomes.ts';
import { observeRuns } from './runs/observer.ts';
import type { Channel } from './outbox/channel.ts';
import { Outbox } from './outbox/outbox.ts';
import { eventChannel, outcomeChannel } from './outbox/public-channels.ts';
import type { SendWebhook } from './outbox/webhook.ts';
import { assembleParts, type Parts, type RunLimits } from './parts.ts';
import { Restores } from './seals/restores.ts';
import { Sealer, type Signing } from './seals/sealer.ts';
import { Sweeper } from './dispatch/sweeper.ts';
import { Triggers } from './triggers/triggers.ts';

export interface PublicSide {
  readonly bus: PublicBus;
  /** How far back outcomes are published again when the bus has lost them. */
  readonly resendMs: number;
}

export interface LedgerOptions extends RunLimits {
  readonly store: EventStore;
  readonly projectionsFile: string | Connection;
  readonly sendWebhook: SendWebhook;
  /** Without it, nothing is sealed and no run can be exported. */
  readonly signing?: Signing;
  readonly publicSide?: PublicSide | undefined;
}

interface Opened extends LedgerOptions {
  readonly views: Views;
  readonly storeId: string;
}

/** The ledger's parts, put together. It knows no Nest, so it runs on any `Platform`. */
export class Ledger {
  readonly storeId: string;
  readonly workers: WorkerApi;
  readonly runs: RunApi;
  readonly evidence: EvidenceApi;
  readonly definitions: DefinitionApi;
  readonly control: ControlApi;
  readonly keys: KeyApi;
  readonly notes: NoteApi;
  readonly projections: ProjectionApi;
  readonly triggers: Triggers;
  readonly outcomes: Outcomes;
  readonly seals: SealApi;
  readonly views: Views;
  readonly outbox: Outbox;
  readonly #sealer: Sealer | undefined;
  readonly #restores: Restores;
  readonly #parts: Parts;
  readonly #sweeper: Sweeper;
  readonly #publicSide: PublicSide | undefined;
  #intakes: Subscription[] = [];

  private constructor(platform: Platform, log: Log, opened: Opened) {
    const { views, storeId, signing, sendWebhook, publicSide } = opened;
    this.#parts = assembleParts(platform, log, views, opened);
    const { control, runs, definitions } = this.#parts;
    observeRuns(platform, runs);
    const dispatcher = new Dispatcher(this.#parts);
    this.triggers = new Triggers(log, this.#parts, publicSide?.bus);
    this.outcomes = this.#parts.outcomes;
    this.#sweeper = new Sweeper(this.#parts, dispatcher, this.triggers);
    this.outbox = new Outbox(log, { platform, control, runs, sendWebhook });
    this.#publicSide = publicSide;
    this.#restores = new Restores(log.store, control, platform.logger);
    this.#sealer = signing && new Sealer(log, platform, signing, storeId, this.#restores);
    this.seals = new SealApi(log, this.#parts, this.#sealer);
    this.storeId = storeId;
    this.views = views;
    this.workers = new WorkerApi(this.#parts, dispatcher);
    this.definitions = definitions;
    this.runs = new RunApi(this.#parts);
    this.evidence = new EvidenceApi(this.#parts, log, this.runs);
    this.control = new ControlApi(control, views, platform.clock);
    this.keys = new KeyApi(this.#parts);
    this.notes = new NoteApi(this.#parts);
    this.projections = new ProjectionApi(platform, views);
  }

  static async open(platform: Platform, options: LedgerOptions): Promise<Ledger> {
    const { store, projectionsFile } = options;
    const contents = new Contents(store);
    const log = { store, contents, clock: platform.clock };
    const storeId = await storeIdOf(log, platform.uniqueId());
    await options.publicSide?.bus.join(storeId);
    const views = await Views.open(projectionsFile, {
      store,
      logger: platform.logger,
      nextTurn: platform.nextTurn,
      readContent: (hash) => contents.get(hash),
    });
    const ledger = new Ledger(platform, log, { ...options, views, storeId });
    await ledger.#parts.control.read();
    await ledger.#guardAgainstRestore(options.signing);
    return ledger;
  }

  async #guardAgainstRestore(signing: Signing | undefined): Promise<void> {
    const [restores, sealer] = [this.#restores, this.#sealer];
    await restores.checkAtOpen(signing?.readWitness());
    // A command that lifts the halt never starts its ledger, so no regular seal would follow.
    if (sealer && restores.halted)
      restores.whenAccepted(() => this.#parts.chores.start({}, sealer.sealAll()));
  }

  /** Starts moving stored runs on, taking intents, and sending from the outbox. Until then the ledger only answers. */
  start(): void {
    this.#sweeper.start();
    this.#sealer?.start();
    if (this.#publicSide === undefined) return this.#startOutbox([]);
    const { platform, runs } = this.#parts;
    const { bus, resendMs } = this.#publicSide;
    this.#startOutbox([eventChannel(bus, runs), outcomeChannel(bus, runs, resendMs)]);
    this.#intakes = [
      new Intake(platform, bus, (request) => this.runs.submit(request)),
      takeOutcomes(platform.clock, bus, (request) => this.outcomes.attach(request)),
    ];
  }

  #startOutbox(channels: readonly Channel[]): void {
    this.#restores.whenAccepted(() => this.outbox.start(channels));
  }

  /** Leaves further intents, outcomes and firings for other ledgers. */
  async stopIntake(): Promise<void> {
    await Promise.all([this.triggers, ...this.#intakes].map((intake) => intake.stop()));
  }

  async problems(): Promise<string[]> {
    const store = await this.#parts.control.read().then(() => undefined, messageOf);
    const lagging =
      store === undefined ? await this.views.problems().catch((error: unknown) => [messageOf(error)]) : [];
    return [store, ...lagging, this.#sweeper.problem, this.#publicSide?.bus.problem()].filter(
      (problem) => problem !== undefined,
    );
  }

  async close(): Promise<void> {
    this.#restores.close();
    await this.stopIntake();
    await this.#sweeper.stop();
    await this.#parts.chores.finish();
    await this.outbox.stop();
    await this.#sealer?.stop();
    await this.views.close();
  }
}
