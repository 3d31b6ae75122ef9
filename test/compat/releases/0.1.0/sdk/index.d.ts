export { z } from 'zod';
export type { Approval, ApprovalDecision, ApprovalPage, ApprovalQuery, AssistantMessage, AttachedOutcome, BudgetQuery, BudgetUse, Bundle, Decision, DefinitionInfo, Difference, EntryPage, EntryQuery, EventOf, ForkRequest, Halt, HaltRequest, Intent, Json, JsonObject, KeyGrant, KeyInfo, Message, OutcomeReport, ProjectionEntry, ProjectionStatus, Prompt, Published, Rebuild, Replay, LiveText, RunEvent, RunEventType, RunPage, RunQuery, RunStatus, Summary, ToolMessage, ToolOffer, TriggerStatus, VersionUsage, UsageQuery, UserMessage, } from '../../contracts/src/index.js';
export { BelayClient } from './client/belay-client.js';
export { BelayError } from './client/belay-error.js';
export type * from './client/types.js';
export * from './define-projection.js';
export * from './define-tool.js';
export type * from './stand-in.js';
