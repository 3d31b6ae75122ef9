import type { ReplyOf, RequestName, RequestOf, WorkKind } from '@belay/contracts';
import {
  applyDecorators,
  Catch,
  Controller,
  Inject,
  UseFilters,
  type RpcExceptionFilter,
  type Type,
} from '@nestjs/common';
import { EventPattern, MessagePattern } from '@nestjs/microservices';
import { throwError, type Observable } from 'rxjs';

/** Nest would replace an error with "Internal server error", and the transport needs to know what it was. */
@Catch()
class KeepError implements RpcExceptionFilter {
  catch(error: unknown): Observable<never> {
    return throwError(() => error);
  }
}

/** The method gets the parsed request. It refuses by throwing `RefusedError`. */
export function OnRequest(name: string): MethodDecorator {
  return applyDecorators(MessagePattern(name), UseFilters(new KeepError()));
}

/** The method gets the parsed work. If it throws, the work is handed on. */
export function OnWork(kind: WorkKind): MethodDecorator {
  // oxlint-disable-next-line no-unnecessary-type-arguments -- picks the overload that leaves the payload's type to us
  return applyDecorators(EventPattern<string>(kind), UseFilters(new KeepError()));
}

/** Each handler gets the parsed request. It refuses by throwing `RefusedError`. */
type Handlers<Api> = {
  readonly [Name in RequestName]?: (api: Api, request: RequestOf<Name>) => Promise<ReplyOf<Name>>;
};

export interface RequestController extends Type {
  /** The provider that it hands requests to. */
  readonly api: Function & { readonly prototype: unknown };
}

/** A Nest controller that hands each request to `api`. The compiler checks each handler against the contract. */
export function controllerFor<Api>(
  api: Function & { readonly prototype: Api },
  handlers: NoInfer<Handlers<Api>>,
): RequestController;
export function controllerFor(
  api: RequestController['api'],
  handlers: Readonly<Record<string, (api: unknown, request: never) => Promise<unknown>>>,
): RequestController {
  @Controller()
  class ApiController {
    static readonly api = api;

    constructor(@Inject(api) readonly target: unknown) {}
  }
  for (const [name, handler] of Object.entries(handlers)) {
    const method = {
      value(this: ApiController, request: never): Promise<unknown> {
        return handler(this.target, request);
      },
    };
    Object.defineProperty(ApiController.prototype, name, method);
    OnRequest(name)(ApiController.prototype, name, method);
  }
  return ApiController;
}
