import { Annotation, END, START, StateGraph } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { callModel, callTool } from './calls.mjs';
import { serve } from './serve.mjs';

const state = Annotation.Root({
  messages: Annotation({ reducer: (old, added) => old.concat(added), default: () => [] }),
});

const graph = new StateGraph(state)
  .addNode('model', async ({ messages }) => ({ messages: [await callModel(messages)] }))
  .addNode('tools', async ({ messages }) => ({
    messages: await Promise.all(messages.at(-1).tool_calls.map(callTool)),
  }))
  .addEdge(START, 'model')
  .addConditionalEdges('model', ({ messages }) => (messages.at(-1).tool_calls ? 'tools' : END))
  .addEdge('tools', 'model')
  .compile({ checkpointer: SqliteSaver.fromConnString('checkpoints.db') });

serve(async (intent) => {
  const options = { configurable: { thread_id: intent }, recursionLimit: 1000 };
  return (await graph.invoke({ messages: [{ role: 'user', content: intent }] }, options)).messages.at(-1)
    .content;
});
