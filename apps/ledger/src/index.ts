export * from './ledger.ts';
export * from './nest/ledger.module.ts';
export * from './outbox/webhook.ts';
export { copyHistory } from './copying.ts';
export type { Signing } from './seals/sealer.ts';
export { historyOf } from './history.ts';
