export * from './definition.ts';
export * from './scenario.ts';
export * from './steps.ts';
export * from './log-checks.ts';
