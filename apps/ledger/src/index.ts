export * from './ledger.ts';
export * from './ledger.module.ts';
export * from './outbox/webhook.ts';
export { copyHistory } from './store/copying.ts';
export type { Signing } from './seals/sealer.ts';
export { historyOf } from './evidence/history.ts';
