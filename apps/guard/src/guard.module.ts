import { OnWork, type InHand, WorkerKit } from '@belay/service';
import { Controller, Module } from '@nestjs/common';
import { Guard } from './guard.ts';

@Controller()
class GuardController {
  constructor(private readonly guard: Guard) {}

  @OnWork('check_requested')
  check(work: InHand<'check_requested'>): Promise<void> {
    return this.guard.check(work);
  }
}

@Module({
  controllers: [GuardController],
  providers: [{ provide: Guard, inject: [WorkerKit], useFactory: (kit: WorkerKit): Guard => new Guard(kit) }],
})
export class GuardModule {}
