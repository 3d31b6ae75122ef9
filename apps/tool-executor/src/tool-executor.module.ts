import { OnWork, type InHand, WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { Controller, Module, type DynamicModule } from '@nestjs/common';
import { Executor } from './executor.ts';
import { Lister } from './lister.ts';
import { Reader } from './reader.ts';

@Controller()
class ToolExecutorController {
  constructor(
    private readonly executor: Executor,
    private readonly reader: Reader,
    private readonly lister: Lister,
  ) {}

  @OnWork('execution_requested')
  execute(work: InHand<'execution_requested'>): Promise<void> {
    return this.executor.execute(work);
  }

  @OnWork('read_requested')
  read(work: InHand<'read_requested'>): Promise<void> {
    return this.reader.read(work);
  }

  @OnWork('list_requested')
  list(work: InHand<'list_requested'>): Promise<void> {
    return this.lister.list(work);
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
        {
          provide: Lister,
          inject: [WorkerKit],
          useFactory: (kit: WorkerKit): Lister => new Lister(kit, tools),
        },
      ],
    };
  }
}
