import type { WorkOf } from '@belay/contracts';
import { OnWork, WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { Controller, Module, type DynamicModule } from '@nestjs/common';
import { Executor } from './executor.ts';
import { Reader } from './reader.ts';

@Controller()
class ToolExecutorController {
  constructor(
    private readonly executor: Executor,
    private readonly reader: Reader,
  ) {}

  @OnWork('execution_requested')
  execute(work: WorkOf<'execution_requested'>): Promise<void> {
    return this.executor.execute(work);
  }

  @OnWork('read_requested')
  read(work: WorkOf<'read_requested'>): Promise<void> {
    return this.reader.read(work);
  }
}

@Module({ controllers: [ToolExecutorController] })
export class ToolExecutorModule {
  static register(tools: Tools): DynamicModule {
    return {
      module: ToolExecutorModule,
      providers: [
        {
          provide: Executor,
          inject: [WorkerKit],
          useFactory: (kit: WorkerKit): Executor => new Executor(kit, tools),
        },
        {
          provide: Reader,
          inject: [WorkerKit],
          useFactory: (kit: WorkerKit): Reader => new Reader(kit, tools),
        },
      ],
    };
  }
}
