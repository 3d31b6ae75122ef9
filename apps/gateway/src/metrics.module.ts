import { Controller, Inject, Module, type DynamicModule } from '@nestjs/common';
import { z } from 'zod';
import { route, Serve, type Answer } from './http/route.ts';

export interface MetricsOptions {
  readonly render: () => Promise<string>;
  /** A process without the gateway has no keys to check, and reports only on itself. */
  readonly needsKey: boolean;
}

const METRICS_OPTIONS = Symbol('MetricsOptions');

const ABOUT = {
  name: 'readMetrics',
  summary: 'Read the Prometheus metrics',
  method: 'GET',
  path: '/metrics',
  raw: 'text/plain; version=0.0.4',
  answer: z.string(),
} as const;
const WITH_KEY = route({ ...ABOUT, access: 'introspection:read', global: true });
const OPEN = route({ ...ABOUT, access: 'public' });

@Controller()
class MetricsController {
  constructor(@Inject(METRICS_OPTIONS) private readonly options: MetricsOptions) {}

  @Serve(WITH_KEY)
  read(): Answer<typeof WITH_KEY> {
    return this.options.render();
  }
}

@Controller()
class OpenMetricsController {
  constructor(@Inject(METRICS_OPTIONS) private readonly options: MetricsOptions) {}

  @Serve(OPEN)
  read(): Answer<typeof OPEN> {
    return this.options.render();
  }
}

@Module({})
export class MetricsModule {
  static register(options: MetricsOptions): DynamicModule {
    return {
      module: MetricsModule,
      controllers: [options.needsKey ? MetricsController : OpenMetricsController],
      providers: [{ provide: METRICS_OPTIONS, useValue: options }],
    };
  }
}
