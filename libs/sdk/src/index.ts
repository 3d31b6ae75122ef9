export { z } from 'zod';
export * from './define-tool.ts';
