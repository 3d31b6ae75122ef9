import { messageOf } from '@belay/contracts';
import { Views } from '@belay/projections';
import { Loop, type Platform } from '@belay/service';
import { BudgetsController } from '../budgets/budgets.controller.ts';
import { BudgetListModule } from '../budgets/budgets.module.ts';
import { ReplayController } from '../evidence/evidence.controller.ts';
import { ReplayModule } from '../evidence/evidence.module.ts';
import { ListsController, ProjectionsController } from '../projections/projections.controller.ts';
import { PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import type { Role, RoleService } from './role.ts';

/** A query catches up by itself, so this only bounds how much it finds left to fold. */
const UPKEEP_EVERY_MS = 200;
const AFTER_FAILURE_MS = 2000;

class ProjectorService implements RoleService {
  readonly #platform: Platform;
  readonly #views: Views;
  readonly #loop: Loop;

  constructor(platform: Platform, views: Views) {
    this.#platform = platform;
    this.#views = views;
    this.#loop = new Loop(platform.clock);
  }

  start(): void {
    this.#loop.start(async () => this.#pass());
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  #pass(): number {
    const { logger, pollMs = UPKEEP_EVERY_MS } = this.#platform;
    try {
      this.#views.maintain();
      return pollMs;
    } catch (error) {
      logger.error({}, `The ledger cannot keep its projections up: ${messageOf(error)}`);
      return AFTER_FAILURE_MS;
    }
  }
}

/** Lists, users' projections and replay. */
export const PROJECTOR_ROLE: Role = {
  imports: [BudgetListModule, ReplayModule],
  controllers: [BudgetsController, ListsController, ProjectionsController, ReplayController],
  service: provide(ProjectorService, PLATFORM, Views),
};
