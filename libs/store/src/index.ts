export type { Connection } from './connection.ts';
export * from './database.ts';
export * from './event-store.ts';
export * from './sqlite-store.ts';
