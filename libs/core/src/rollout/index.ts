export { watchOf, type ThreadResult } from './measures.ts';
export * from './run-share.ts';
export * from './sides.ts';
export * from './tally.ts';
