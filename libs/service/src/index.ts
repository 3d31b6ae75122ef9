export * from './ledger-client.ts';
export * from './nest/bus-transport.ts';
export * from './nest/handlers.ts';
export * from './nest/platform.module.ts';
export type * from './platform.ts';
export * from './run-reader.ts';
export * from './system-clock.ts';
export * from './worker-kit.ts';
export * from './tracer.ts';
