export * from './guard.module.ts';
export * from './guard.ts';
