export { GatewayModule } from './gateway.module.ts';
export { HealthModule } from './health.module.ts';
export { createHttpApplication } from './http/application.ts';
export type { GatewayOptions } from './options.ts';
export { MetricsModule } from './metrics.module.ts';
export const loadIssuer = (): Promise<typeof import('./people/issuer.ts')> => import('./people/issuer.ts');
export { CALLBACK_PATH } from './people/oidc.routes.ts';
