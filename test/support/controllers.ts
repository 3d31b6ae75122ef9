import 'reflect-metadata';
import { BusTransport, type Platform } from '@belay/service';
import { PATTERN_METADATA } from '@nestjs/microservices/constants.js';

type Class = new (...parts: unknown[]) => Record<string, (data: unknown) => Promise<unknown>>;

/** Does what Nest's container would: builds each module's controllers, and hands their handlers to the transport. */
export function serve(
  platform: Platform,
  modules: readonly object[],
  services: readonly object[] = [],
): Promise<void> {
  const transport = new BusTransport(platform, { concurrency: 64, pools: 'all' });
  const provided = modules.flatMap((module) => module.providers?.map(({ useValue }) => useValue) ?? []);
  const instances = [...services, ...provided];
  for (const Controller of modules.flatMap(
    (module) => (module.controllers ?? Reflect.getMetadata('controllers', module)) as Class[],
  )) {
    const wanted = Controller.api ? [Controller.api] : Reflect.getMetadata('design:paramtypes', Controller);
    const controller = new Controller(...wanted.map((type) => instances.find((it) => it instanceof type)));
    for (const name of Object.getOwnPropertyNames(Controller.prototype)) {
      const method = controller[name];
      for (const pattern of Reflect.getMetadata(PATTERN_METADATA, method) ?? [])
        transport.addHandler(pattern, method.bind(controller));
    }
  }
  return new Promise((resolve, reject) => transport.listen((error) => (error ? reject(error) : resolve())));
}
