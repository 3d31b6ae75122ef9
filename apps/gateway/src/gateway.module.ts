import { Module, type DynamicModule } from '@nestjs/common';
import { BudgetsController } from './admin/budgets.controller.ts';
import { DefinitionsController } from './admin/definitions.controller.ts';
import { ErasuresController } from './admin/erasures.controller.ts';
import { LegalHoldsController } from './admin/legal-holds.controller.ts';
import { SubjectExportController } from './admin/subject-export.controller.ts';
import { HaltsController } from './admin/halts.controller.ts';
import { KeysController } from './admin/keys.controller.ts';
import { NotesController } from './admin/notes.controller.ts';
import { RolloutsController } from './admin/rollouts.controller.ts';
import { ProjectionsController } from './admin/projections.controller.ts';
import { ApiKeys } from './auth/api-keys.ts';
import { Authenticator } from './auth/authenticator.ts';
import { ChatSessions } from './auth/chat-sessions.ts';
import { ChatController } from './chat/chat.controller.ts';
import { Conversations } from './chat/conversations.ts';
import { ReplyStreams } from './chat/reply-streams.ts';
import { ThreadsController } from './chat/threads.controller.ts';
import { ConsoleController } from './console/console.controller.ts';
import { SignInController } from './console/sign-in.controller.ts';
import { SiteCheck } from './http/site-check.ts';
import { McpCalls } from './mcp/calls.ts';
import { McpController } from './mcp/mcp.controller.ts';
import { OpenApiController } from './openapi/openapi.controller.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from './options.ts';
import { OidcController } from './people/oidc.controller.ts';
import { peopleProvider } from './people/people.provider.ts';
import { ApprovalsController } from './runs/approvals.controller.ts';
import { EventStreams } from './runs/event-streams.ts';
import { EvidenceController } from './runs/evidence.controller.ts';
import { OutcomesController } from './runs/outcomes.controller.ts';
import { SignalsController } from './runs/signals.controller.ts';
import { ExportController } from './runs/export.controller.ts';
import { RunWaits } from './runs/run-waits.ts';
import { RunsController } from './runs/runs.controller.ts';
import { Watches } from './runs/watches.ts';

/** The HTTP API. It holds nothing: it authenticates, translates and asks the ledger. */
@Module({})
export class GatewayModule {
  static register(options: GatewayOptions): DynamicModule {
    return {
      module: GatewayModule,
      controllers: [
        RunsController,
        EvidenceController,
        ExportController,
        ApprovalsController,
        ThreadsController,
        ChatController,
        OutcomesController,
        SignalsController,
        DefinitionsController,
        BudgetsController,
        ErasuresController,
        LegalHoldsController,
        SubjectExportController,
        HaltsController,
        KeysController,
        NotesController,
        ProjectionsController,
        RolloutsController,
        McpController,
        OpenApiController,
        ConsoleController,
        SignInController,
        OidcController,
      ],
      providers: [
        { provide: GATEWAY_OPTIONS, useValue: options },
        ApiKeys,
        peopleProvider,
        Authenticator,
        SiteCheck,
        McpCalls,
        Watches,
        RunWaits,
        EventStreams,
        ChatSessions,
        Conversations,
        ReplyStreams,
      ],
    };
  }
}
