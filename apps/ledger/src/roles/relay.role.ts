import { Background } from '../background.ts';
import type { LedgerOptions } from '../options.ts';
import { OutboxController } from '../outbox/outbox.controller.ts';
import { OutboxModule } from '../outbox/outbox.module.ts';
import { Outbox } from '../outbox/outbox.ts';
import { eventChannel, outcomeChannel } from '../outbox/public-channels.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { Restores } from '../seals/restores.ts';
import type { Sealer } from '../seals/sealer.ts';
import { SealsController } from '../seals/seals.controller.ts';
import { SEALER, SealsModule } from '../seals/seals.module.ts';
import { OPTIONS } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import type { Role, RoleService } from './role.ts';

interface Dependencies {
  readonly options: LedgerOptions;
  readonly background: Background;
  readonly runs: Runs;
  readonly outbox: Outbox;
  readonly restores: Restores;
  readonly sealer: Sealer | undefined;
}

class RelayService implements RoleService {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** A command that lifts the halt after a restore never starts its ledger, so no regular seal would follow. */
  open(): void {
    const { restores, sealer, background } = this.#deps;
    if (sealer && restores.halted) restores.whenAccepted(() => background.start({}, sealer.sealAll()));
  }

  start(): void {
    const { options, runs, outbox, restores, sealer } = this.#deps;
    const { publicSide } = options;
    const channels = publicSide
      ? [eventChannel(publicSide.bus, runs), outcomeChannel(publicSide.bus, runs, publicSide.resendMs)]
      : [];
    sealer?.start();
    restores.whenAccepted(() => outbox.start(channels));
  }

  async stop(): Promise<void> {
    const { background, outbox, sealer } = this.#deps;
    // Background tasks may still append events, which must then be sent and sealed.
    await background.finish();
    await outbox.stop();
    await sealer?.stop();
  }
}

/** Outcomes, events, alerts and seals. */
export const RELAY_ROLE: Role = {
  imports: [OutboxModule, RunsModule, SealsModule],
  controllers: [OutboxController, SealsController],
  service: provide(RelayService, {
    options: OPTIONS,
    background: Background,
    runs: Runs,
    outbox: Outbox,
    restores: Restores,
    sealer: SEALER,
  }),
};
