export * from './views.ts';
export type { Wakeup } from './wakeups.ts';
export { unknownProjection, type ProjectionSet } from './projection-set.ts';
export * from './wakeup-index.ts';
