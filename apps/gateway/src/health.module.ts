import { messageOf } from '@belay/contracts';
import { Controller, Inject, Module, type DynamicModule } from '@nestjs/common';
import { z } from 'zod';
import { Problem } from './http/problem.ts';
import { route, Serve, type Answer } from './http/route.ts';

export interface HealthOptions {
  /** What keeps this process from working, a sentence each. Empty if it is ready. */
  readonly problems: () => Promise<string[]>;
}

const HEALTH_OPTIONS = Symbol('HealthOptions');

const LIVE = route({
  name: 'checkAlive',
  summary: 'Check that the process is alive',
  method: 'GET',
  path: '/healthz',
  access: 'public',
  answer: z.object({ status: z.literal('ok') }),
});

const READY = route({
  name: 'checkReady',
  summary: 'Check that the process can work; a 503 says why not',
  method: 'GET',
  path: '/readyz',
  access: 'public',
  answer: z.object({ status: z.literal('ready') }),
});

@Controller()
class HealthController {
  constructor(@Inject(HEALTH_OPTIONS) private readonly options: HealthOptions) {}

  @Serve(LIVE)
  async live(): Answer<typeof LIVE> {
    return { status: 'ok' };
  }

  @Serve(READY)
  async ready(): Answer<typeof READY> {
    const problems = await this.options.problems().catch((error: unknown) => [messageOf(error)]);
    if (problems.length > 0) throw new Problem(503, problems.join(' '));
    return { status: 'ready' };
  }
}

/** `/healthz` and `/readyz`. Apart from the gateway, since a worker that is given a port serves only these. */
@Module({})
export class HealthModule {
  static register(options: HealthOptions): DynamicModule {
    return {
      module: HealthModule,
      controllers: [HealthController],
      providers: [{ provide: HEALTH_OPTIONS, useValue: options }],
    };
  }
}
