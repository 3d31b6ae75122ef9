// The statistics of repeated trials. Pure, and with no imports from outside this folder.
export * from './paired.ts';
export * from './pass-k.ts';
