// A user's Nest microservice, on Nest's own NATS transport. It knows nothing of Belay.
import 'reflect-metadata';
import { Controller, Inject, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import {
  Ctx,
  MessagePattern,
  Payload,
  RpcException,
  Transport,
  type MicroserviceOptions,
} from '@nestjs/microservices';
import { of } from 'rxjs';

@Controller()
class OrdersController {
  constructor(@Inject('refunds') private readonly refunds: object[]) {}

  @MessagePattern('orders.refund')
  refund(@Payload() order, @Ctx() context) {
    if (order.amount > 100) throw new RpcException({ code: 'too_much' });
    this.refunds.push({ ...order, key: context.getHeaders().get('Idempotency-Key') });
    if (order.amount === 13) throw new Error('the mail was not sent');
    return { refund: this.refunds.length };
  }

  @MessagePattern({ cmd: 'list' })
  list() {
    return of('a', 'b');
  }

  @MessagePattern('orders.forget')
  forget() {}
}

@Module({})
class OrdersModule {}

export async function startNestOrders(
  options: { servers: string; user?: string; pass?: string },
  controller: Type = OrdersController,
) {
  const refunds: object[] = [];
  const providers = [{ provide: 'refunds', useValue: refunds }];
  const app = await NestFactory.createMicroservice<MicroserviceOptions>(
    { module: OrdersModule, controllers: [controller], providers },
    // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment -- Nest declares its options as a class
    { transport: Transport.NATS, options, logger: false },
  );
  await app.listen();
  await app.unwrap<{ flush(): Promise<void> }>().flush();
  return { refunds, close: () => app.close() };
}
