export * from './ledger.ts';
export type * from './options.ts';
export * from './outbox/webhook.ts';
export { copyHistory, copyMarksIn, type CopyMarks, type MarkedStore } from './store/copying.ts';
export * from './store/examine.ts';
export type { Signing } from './seals/sealer.ts';
export type { SavedSealFile } from './seals/saved-seal-keeper.ts';
export { historyOf } from './evidence/history.ts';
