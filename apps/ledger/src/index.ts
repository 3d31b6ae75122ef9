export * from './ledger.ts';
export * from './nest/ledger.module.ts';
