export * from './views.ts';
export type { Wakeup } from './wakeups.ts';
