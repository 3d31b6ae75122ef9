// A stand-in for a KurrentDB node, on loopback, that the real client talks to. It is written from the server's
// documented behaviour and source, and proves nothing about a real one.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { reservePort } from '../ports.ts';
import { append, batchAppend } from './appends.ts';
import { proposed } from './log.ts';
import { Node, type DoubleOptions, type Fault } from './node.ts';
import {
  ClusterInfo,
  EndPoint,
  GossipService,
  grpc,
  MemberInfo,
  ServerFeaturesService,
  StreamsService,
  SupportedMethod,
  SupportedMethods,
  uuidOf,
} from './protocol.ts';
import { read } from './reads.ts';

export class KurrentDouble extends Node {
  port = 0;
  /** The connections that are open. */
  readonly sockets = new Set<Socket>();
  #stop = () => {};

  /** For `BELAY_STORE_URL`. More options can follow after `&`. A secure double needs a URL of the test's own. */
  get url() {
    return `kurrentdb://127.0.0.1:${this.port}?tls=false`;
  }

  /** After `stop`, listens on the same port again, with the same log. */
  async start() {
    const { secure, host = '127.0.0.1' } = this.options;
    const server = new grpc.Server({ 'grpc.max_receive_message_length': 17 * 1024 * 1024 });
    server.addService(StreamsService, {
      read: (call) => read(this, call),
      append: (call, respond) => append(this, call, respond),
      batchAppend: (call) => batchAppend(this, call),
    });
    server.addService(ServerFeaturesService, {
      getSupportedMethods: (_, respond) => respond(null, this.#features()),
    });
    server.addService(GossipService, { read: (_, respond) => respond(null, this.#gossip()) });
    const credentials = secure
      ? grpc.ServerCredentials.createSsl(null, [{ private_key: secure.key, cert_chain: secure.cert }])
      : grpc.ServerCredentials.createInsecure();
    this.port ||= await reservePort();
    const injector = server.createConnectionInjector(credentials);
    const listener = createServer({ noDelay: true }, (socket) => {
      this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
      injector.injectConnection(socket);
    });
    await once(listener.listen(this.port, host), 'listening');
    this.#stop = () => {
      listener.close();
      server.forceShutdown();
      for (const socket of this.sockets) socket.destroy();
    };
  }

  /** Drops every connection, as a crash does. */
  async stop() {
    this.#stop();
  }

  /** The next append meets `fault`. Set `faultOf` for anything finer. */
  failNextAppend(fault: Fault) {
    this.faultOf = () => {
      this.faultOf = () => undefined;
      return fault;
    };
  }

  /** Writes a JSON event as another application would. */
  write(stream: string, type: string, data: unknown, metadata?: unknown) {
    this.log.append(stream, 'any', [proposed(type, data, metadata)]);
  }

  #features() {
    const names = ['read', 'append', ...(this.options.batchAppend === false ? [] : ['batchappend'])];
    const methods = names.map((name) =>
      new SupportedMethod().setServiceName('event_store.client.streams.streams').setMethodName(name),
    );
    return new SupportedMethods().setMethodsList(methods).setEventStoreServerVersion('25.0.0');
  }

  #gossip() {
    const leader = new MemberInfo()
      .setInstanceId(uuidOf(randomUUID(), true))
      .setState(MemberInfo.VNodeState.LEADER)
      .setIsAlive(true)
      .setHttpEndPoint(new EndPoint().setAddress(this.leaderHost).setPort(this.leaderPort ?? this.port));
    return new ClusterInfo().setMembersList([leader]);
  }
}

/** Call `stop()` when done. */
export async function startKurrentDouble(options: DoubleOptions = {}) {
  const double = new KurrentDouble(options);
  await double.start();
  return double;
}
