import type { RequestName, WorkKind } from '@belay/contracts';
import { applyDecorators, Catch, UseFilters, type RpcExceptionFilter } from '@nestjs/common';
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
export function OnRequest(name: RequestName): MethodDecorator {
  return applyDecorators(MessagePattern(name), UseFilters(new KeepError()));
}

/** The method gets the parsed work. If it throws, the work is handed on. */
export function OnWork(kind: WorkKind): MethodDecorator {
  // oxlint-disable-next-line no-unnecessary-type-arguments -- picks the overload that leaves the payload's type to us
  return applyDecorators(EventPattern<string>(kind), UseFilters(new KeepError()));
}
