import type { Models } from '@belay/models';
import { OnWork, type InHand, WorkerKit } from '@belay/service';
import { Controller, Module, type DynamicModule } from '@nestjs/common';
import { Planner } from './planner.ts';

@Controller()
class PlannerController {
  constructor(private readonly planner: Planner) {}

  @OnWork('plan_requested')
  plan(work: InHand<'plan_requested'>): Promise<void> {
    return this.planner.plan(work);
  }
}

@Module({ controllers: [PlannerController] })
export class PlannerModule {
  static register(models: Models): DynamicModule {
    const useFactory = (kit: WorkerKit): Planner => new Planner(kit, models);
    return { module: PlannerModule, providers: [{ provide: Planner, inject: [WorkerKit], useFactory }] };
  }
}
