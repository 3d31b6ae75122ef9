export * from './contents.ts';
export * from './journal.ts';
export * from './last-event.ts';
export * from './stream-io.ts';
export * from './stream.ts';
