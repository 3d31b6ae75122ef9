export { GatewayModule } from './gateway.module.ts';
export { HealthModule } from './health.module.ts';
export { createHttpApplication } from './http/application.ts';
export type { GatewayOptions } from './options.ts';
export { MetricsModule } from './metrics.module.ts';
