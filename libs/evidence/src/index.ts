export * from './history.ts';
export * from './seals/index.ts';
