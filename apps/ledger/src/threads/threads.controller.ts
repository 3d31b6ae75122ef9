import { controllerFor } from '@belay/service';
import { ThreadApi } from './thread-api.ts';

export const ThreadsController = controllerFor(ThreadApi, {
  check_session: (threads, request) => threads.checkSession(request),
  read_thread: (threads, request) => threads.page(request),
  find_turn: (threads, request) => threads.find(request),
  read_turn: (threads, request) => threads.turn(request),
});
