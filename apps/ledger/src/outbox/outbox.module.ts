import type { Log } from '@belay/journal';
import type { Platform } from '@belay/service';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import type { LedgerOptions } from '../options.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, OPTIONS, PLATFORM } from '../store/store.module.ts';
import { Outbox } from './outbox.ts';

const providers = [
  {
    provide: Outbox,
    inject: [LOG, PLATFORM, Control, Runs, OPTIONS],
    useFactory: (
      log: Log,
      platform: Platform,
      control: Control,
      runs: Runs,
      { sendWebhook, publicUrl }: LedgerOptions,
    ): Outbox => new Outbox(log, { platform, control, runs, sendWebhook, publicUrl }),
  },
];

@Module({ imports: [ControlModule, RunsModule], providers, exports: providers })
export class OutboxModule {}
