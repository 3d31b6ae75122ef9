import { controllerFor } from '@belay/service';
import { KeyApi } from './key-api.ts';

export const KeysController = controllerFor(KeyApi, {
  authenticate: (keys, request) => keys.authenticate(request),
  authenticate_person: (keys, request) => keys.authenticatePerson(request),
  sign_out: (keys, request) => keys.signOut(request),
  list_roles: (keys) => keys.roles(),
  create_key: (keys, request) => keys.create(request),
  revoke_key: (keys, request) => keys.revoke(request),
  rotate_key: (keys, request) => keys.rotate(request),
  read_key: (keys, request) => keys.read(request),
  list_keys: (keys) => keys.list(),
  list_key_hashes: (keys) => keys.hashes(),
});
