import { messageOf, TOPICS } from '@belay/contracts';
import { Views } from '@belay/projections';
import { Loop, type Platform } from '@belay/service';
import { BudgetsController } from '../budgets/budgets.controller.ts';
import { BudgetListModule } from '../budgets/budgets.module.ts';
import { ReplayController } from '../evidence/evidence.controller.ts';
import { ReplayModule } from '../evidence/evidence.module.ts';
import { ListsController, ProjectionsController } from '../projections/projections.controller.ts';
import { RolloutsController } from '../rollouts/rollouts.controller.ts';
import { RolloutsModule } from '../rollouts/rollouts.module.ts';
import { Rollouts } from '../rollouts/rollouts.ts';
import { PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import type { Role, RoleService } from './role.ts';

/** A query catches up by itself, so this only bounds how much it finds left to fold. */
const UPKEEP_EVERY_MS = 200;
const AFTER_FAILURE_MS = 2000;
/** Once catching up takes this long, as it would for a query, intake is slowed. */
const BEHIND_MS = 300;

class ProjectorService implements RoleService {
  readonly #platform: Platform;
  readonly #views: Views;
  readonly #rollouts: Rollouts;
  readonly #loop: Loop;
  #catchingUpSince: number | undefined;
  #hasCaughtUp = false;

  constructor(platform: Platform, views: Views, rollouts: Rollouts) {
    this.#rollouts = rollouts;
    this.#platform = platform;
    this.#views = views;
    this.#loop = new Loop(platform.clock);
  }

  start(): void {
    this.#loop.start(async () => this.#pass());
    this.#rollouts.start();
  }

  async stop(): Promise<void> {
    await Promise.all([this.#loop.stop(), this.#rollouts.stop()]);
  }

  #pass(): number {
    const { logger, pollMs = UPKEEP_EVERY_MS } = this.#platform;
    try {
      this.#views.maintain();
      this.#watchLag();
      return pollMs;
    } catch (error) {
      logger.error({}, `The ledger cannot keep its projections up: ${messageOf(error)}`);
      return AFTER_FAILURE_MS;
    }
  }

  /** Lists that are being filled after a start slow nothing: this ledger is not ready until they are. */
  #watchLag(): void {
    const { bus, clock } = this.#platform;
    if (this.#catchingUpSince === undefined) {
      const keptUp = this.#views.keptUp();
      this.#catchingUpSince = clock.elapsed();
      void keptUp.then((caughtUp) => {
        this.#hasCaughtUp ||= caughtUp;
        this.#catchingUpSince = undefined;
      });
    } else if (this.#hasCaughtUp && clock.elapsed() - this.#catchingUpSince >= BEHIND_MS) {
      bus.broadcast(TOPICS.listsBehind, {});
    }
  }
}

/** Lists, users' projections, replay and the watch on rollouts. */
export const PROJECTOR_ROLE: Role = {
  imports: [BudgetListModule, ReplayModule, RolloutsModule],
  controllers: [
    BudgetsController,
    ListsController,
    ProjectionsController,
    ReplayController,
    RolloutsController,
  ],
  service: provide(ProjectorService, PLATFORM, Views, Rollouts),
};
