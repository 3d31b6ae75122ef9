import type { PublicBus, Subscription } from '@belay/bus';
import type { Platform } from '@belay/service';
import { ControlController } from '../control/control.controller.ts';
import { ControlModule } from '../control/control.module.ts';
import { DefinitionsController, RefusedEditsController } from '../definitions/definitions.controller.ts';
import { DefinitionsModule } from '../definitions/definitions.module.ts';
import { DispatchModule } from '../dispatch/dispatch.module.ts';
import { Sweeper } from '../dispatch/sweeper.ts';
import { Ownership } from '../dispatch/ownership.ts';
import { ErasureModule } from '../erasure/erasure.module.ts';
import { ErasuresController } from '../erasure/erasures.controller.ts';
import { Erasures } from '../erasure/erasures.ts';
import { LegalHoldsController } from '../erasure/legal-holds.controller.ts';
import { RetentionModule } from '../erasure/retention.module.ts';
import { Retention } from '../erasure/retention.ts';
import { SubjectsController } from '../erasure/subjects.controller.ts';
import { ForkController } from '../evidence/evidence.controller.ts';
import { ForkModule } from '../evidence/evidence.module.ts';
import { Intake } from '../intake/intake.ts';
import { takeBusinessOutcomes } from '../intake/outcome-intake.ts';
import { takeSignals } from '../intake/signal-intake.ts';
import { KeysController } from '../keys/keys.controller.ts';
import { KeysModule } from '../keys/keys.module.ts';
import { MemoryController } from '../memory/memory.controller.ts';
import { MemoryModule } from '../memory/memory.module.ts';
import { BusinessOutcomesController } from '../outcomes/outcomes.controller.ts';
import { BusinessOutcomesModule } from '../outcomes/outcomes.module.ts';
import { BusinessOutcomes } from '../outcomes/outcomes.ts';
import { RetriesController } from '../retries/retries.controller.ts';
import { RetriesModule } from '../retries/retries.module.ts';
import { observeRuns } from '../runs/observer.ts';
import { RunApiModule } from '../runs/run-api.module.ts';
import { RunApi } from '../runs/run-api.ts';
import { RunsController } from '../runs/runs.controller.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { SealsModule, SAVED_SEAL_KEEPER } from '../seals/seals.module.ts';
import type { SavedSealKeeper } from '../seals/saved-seal-keeper.ts';
import { PLATFORM, PUBLIC_BUS } from '../store/store.module.ts';
import { ThreadsController } from '../threads/threads.controller.ts';
import { ThreadsModule } from '../threads/threads.module.ts';
import { TriggersController } from '../triggers/triggers.controller.ts';
import { TriggersModule } from '../triggers/triggers.module.ts';
import { Triggers } from '../triggers/triggers.ts';
import { SignalsController } from '../waits/signals.controller.ts';
import { Signals } from '../waits/signals.ts';
import { WaitsModule } from '../waits/waits.module.ts';
import { UndoController } from '../undo/undo.controller.ts';
import { UndoModule } from '../undo/undo.module.ts';
import { provide } from '../wiring.ts';
import { WorkerApiModule } from '../work/worker-api.module.ts';
import { WorkersController } from '../work/workers.controller.ts';
import type { Role, RoleService } from './role.ts';

interface Dependencies {
  readonly platform: Platform;
  readonly publicBus: PublicBus | undefined;
  readonly runs: Runs;
  readonly runApi: RunApi;
  readonly outcomes: BusinessOutcomes;
  readonly signals: Signals;
  readonly ownership: Ownership;
  readonly sweeper: Sweeper;
  readonly erasures: Erasures;
  readonly retention: Retention;
  readonly triggers: Triggers;
  readonly savedSealKeeper: SavedSealKeeper | undefined;
}

class RunsService implements RoleService {
  readonly #deps: Dependencies;
  #intakes: Subscription[] = [];

  constructor(deps: Dependencies) {
    this.#deps = deps;
    observeRuns(deps.platform, deps.runs);
  }

  get problem(): string | undefined {
    return this.#deps.sweeper.problem;
  }

  start(): void {
    const { platform, publicBus, runApi, outcomes, signals, sweeper, savedSealKeeper } = this.#deps;
    sweeper.start();
    this.#deps.erasures.start();
    this.#deps.retention.start();
    savedSealKeeper?.start();
    if (publicBus === undefined) return;
    this.#intakes = [
      new Intake(
        platform,
        publicBus,
        (request) => runApi.submit(request),
        (runId) => runApi.summary({ runId }),
      ),
      takeBusinessOutcomes(platform.clock, publicBus, (request) => outcomes.attach(request)),
      takeSignals(publicBus, (request) => signals.send(request)),
    ];
  }

  async stopIntake(): Promise<void> {
    this.#deps.ownership.leave();
    await Promise.all([this.#deps.triggers, ...this.#intakes].map((intake) => intake.stop()));
  }

  async stop(): Promise<void> {
    this.#deps.erasures.stop();
    await this.#deps.retention.stop();
    await this.#deps.sweeper.stop();
    await this.#deps.savedSealKeeper?.stop();
  }
}

/** Commands, timers, intake and triggers. */
export const RUNS_ROLE: Role = {
  imports: [
    ControlModule,
    DefinitionsModule,
    DispatchModule,
    ErasureModule,
    ForkModule,
    KeysModule,
    MemoryModule,
    BusinessOutcomesModule,
    RetentionModule,
    RetriesModule,
    RunApiModule,
    RunsModule,
    SealsModule,
    ThreadsModule,
    TriggersModule,
    UndoModule,
    WaitsModule,
    WorkerApiModule,
  ],
  controllers: [
    ControlController,
    DefinitionsController,
    RefusedEditsController,
    ErasuresController,
    ForkController,
    KeysController,
    LegalHoldsController,
    MemoryController,
    BusinessOutcomesController,
    RetriesController,
    RunsController,
    SignalsController,
    SubjectsController,
    ThreadsController,
    TriggersController,
    UndoController,
    WorkersController,
  ],
  service: provide(RunsService, {
    platform: PLATFORM,
    publicBus: PUBLIC_BUS,
    runs: Runs,
    runApi: RunApi,
    outcomes: BusinessOutcomes,
    signals: Signals,
    ownership: Ownership,
    sweeper: Sweeper,
    erasures: Erasures,
    retention: Retention,
    triggers: Triggers,
    savedSealKeeper: SAVED_SEAL_KEEPER,
  }),
};
