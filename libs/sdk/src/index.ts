export { z } from 'zod';
export type {
  Approval,
  ApprovalDecision,
  ApprovalPage,
  ApprovalQuery,
  AssistantMessage,
  BudgetQuery,
  BudgetUse,
  Bundle,
  Decision,
  DefinitionInfo,
  EntryPage,
  EntryQuery,
  EventOf,
  Halt,
  HaltRequest,
  Intent,
  Json,
  JsonObject,
  KeyGrant,
  KeyInfo,
  Message,
  ProjectionEntry,
  ProjectionStatus,
  Prompt,
  Published,
  Rebuild,
  RunEvent,
  RunEventType,
  RunPage,
  RunQuery,
  RunStatus,
  Summary,
  ToolMessage,
  ToolOffer,
  UserMessage,
} from '@belay/contracts';
export { BelayClient } from './client/belay-client.ts';
export { BelayError } from './client/belay-error.ts';
export type * from './client/types.ts';
export * from './define-projection.ts';
export * from './define-tool.ts';
export type * from './stand-in.ts';
