export { brokenLink, isLink, parseObject } from './chain.ts';
export * from './keys.ts';
export type { Verification } from './report.ts';
export * from './seal.ts';
export * from './verify-export.ts';
export * from './verify-store.ts';
