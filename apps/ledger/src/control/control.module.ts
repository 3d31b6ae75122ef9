import { Module } from '@nestjs/common';
import { LOG, PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { ControlApi } from './control-api.ts';
import { Control } from './control.ts';

const providers = [provide(Control, LOG, PLATFORM), provide(ControlApi, Control)];

@Module({ providers, exports: providers })
export class ControlModule {}
