export * from './executor.ts';
export * from './lister.ts';
export * from './reader.ts';
export * from './tool-executor.module.ts';
