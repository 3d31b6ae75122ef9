export * from './planner.module.ts';
export * from './planner.ts';
