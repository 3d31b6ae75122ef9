export * from './backtest/backtest.ts';
export * from './fork-point.ts';
export * from './history.ts';
export * from './replay/replayer.ts';
export * from './seals/index.ts';
