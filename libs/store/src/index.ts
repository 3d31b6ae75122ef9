export type { Connection } from './connection.ts';
export * from './copy.ts';
export * from './database.ts';
export * from './event-store.ts';
export * from './frozen-store.ts';
export * from './kurrent/open.ts';
export * from './resend.ts';
export * from './sqlite-reading.ts';
export * from './sqlite-store.ts';
