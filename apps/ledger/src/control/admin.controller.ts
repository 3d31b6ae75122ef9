import type { ReplyOf, RequestOf } from '@belay/contracts';
import { OnRequest } from '@belay/service';
import { Controller } from '@nestjs/common';
import { Ledger } from '../ledger.ts';

@Controller()
export class AdminController {
  constructor(private readonly ledger: Ledger) {}

  @OnRequest('publish')
  publish(request: RequestOf<'publish'>): Promise<ReplyOf<'publish'>> {
    return this.ledger.definitions.publish(request);
  }

  @OnRequest('retire_definition')
  retireDefinition(request: RequestOf<'retire_definition'>): Promise<ReplyOf<'retire_definition'>> {
    return this.ledger.definitions.retire(request);
  }

  @OnRequest('read_definition')
  readDefinition(request: RequestOf<'read_definition'>): Promise<ReplyOf<'read_definition'>> {
    return this.ledger.definitions.read(request);
  }

  @OnRequest('list_definitions')
  listDefinitions(): Promise<ReplyOf<'list_definitions'>> {
    return this.ledger.definitions.list();
  }

  @OnRequest('list_budgets')
  listBudgets(query: RequestOf<'list_budgets'>): Promise<ReplyOf<'list_budgets'>> {
    return this.ledger.control.budgets(query);
  }

  @OnRequest('authenticate')
  authenticate(request: RequestOf<'authenticate'>): Promise<ReplyOf<'authenticate'>> {
    return this.ledger.keys.authenticate(request);
  }

  @OnRequest('create_key')
  createKey(request: RequestOf<'create_key'>): Promise<ReplyOf<'create_key'>> {
    return this.ledger.keys.create(request);
  }

  @OnRequest('revoke_key')
  revokeKey(request: RequestOf<'revoke_key'>): Promise<ReplyOf<'revoke_key'>> {
    return this.ledger.keys.revoke(request);
  }

  @OnRequest('list_keys')
  listKeys(): Promise<ReplyOf<'list_keys'>> {
    return this.ledger.keys.list();
  }

  @OnRequest('read_key')
  readKey(request: RequestOf<'read_key'>): Promise<ReplyOf<'read_key'>> {
    return this.ledger.keys.read(request);
  }

  @OnRequest('rotate_key')
  rotateKey(request: RequestOf<'rotate_key'>): Promise<ReplyOf<'rotate_key'>> {
    return this.ledger.keys.rotate(request);
  }

  @OnRequest('list_key_hashes')
  listKeyHashes(): Promise<ReplyOf<'list_key_hashes'>> {
    return this.ledger.keys.hashes();
  }

  @OnRequest('list_notes')
  listNotes(request: RequestOf<'list_notes'>): Promise<ReplyOf<'list_notes'>> {
    return this.ledger.notes.list(request);
  }

  @OnRequest('delete_note')
  deleteNote(request: RequestOf<'delete_note'>): Promise<ReplyOf<'delete_note'>> {
    return this.ledger.notes.delete(request);
  }

  @OnRequest('place_halt')
  placeHalt(request: RequestOf<'place_halt'>): Promise<ReplyOf<'place_halt'>> {
    return this.ledger.control.placeHalt(request);
  }

  @OnRequest('lift_halt')
  liftHalt(request: RequestOf<'lift_halt'>): Promise<ReplyOf<'lift_halt'>> {
    return this.ledger.control.liftHalt(request);
  }

  @OnRequest('list_halts')
  listHalts(): Promise<ReplyOf<'list_halts'>> {
    return this.ledger.control.halts();
  }

  @OnRequest('read_problems')
  readProblems(): Promise<ReplyOf<'read_problems'>> {
    return this.ledger.problems();
  }
}
