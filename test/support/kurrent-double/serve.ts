// The double in a process of its own, for the benchmarks.
import { startKurrentDouble } from './index.ts';

const { url } = await startKurrentDouble();
console.log(JSON.stringify({ url }));
