import type { CheckAnswer } from '@belay/contracts';
import { OnRequest, OnWork, type InHand, WorkerKit } from '@belay/service';
import { Controller, Module } from '@nestjs/common';
import { Guard } from './guard.ts';

@Controller()
class GuardController {
  constructor(private readonly guard: Guard) {}

  @OnRequest('check_answer')
  checkAnswer(request: CheckAnswer): Promise<void> {
    return this.guard.checkAnswer(request);
  }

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
