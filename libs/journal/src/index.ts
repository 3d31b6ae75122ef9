export { flawInCheckpoint, isCheckpointStream } from './checkpoint-format.ts';
export * from './checkpoints.ts';
export * from './contents.ts';
export type { Loaded } from './fold.ts';
export * from './journal.ts';
export * from './last-event.ts';
export * from './stream-io.ts';
export * from './stream.ts';
