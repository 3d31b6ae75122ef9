// The limit: a loop that stores nothing.
import { loop } from './calls.mjs';
import { serve } from './serve.mjs';

serve((intent) => loop(intent, (_name, call) => call()));
