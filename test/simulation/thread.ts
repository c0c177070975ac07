import { parentPort, workerData } from 'node:worker_threads';
import { runHistory, type Script } from './history.ts';
import { shrink } from './shrink.ts';

// Millions of errors are thrown on purpose, and a replay explains a breach better than a stack does.
Error.stackTraceLimit = 0;

// Plays the histories that the main thread sends. Only a breach or a replay needs its story.
parentPort.on('message', async (script: Script) => {
  const result = await runHistory(script);
  if (!result.breach && !script.steps) return parentPort.postMessage({ ...result, story: [] });
  const { steps, story, breach } = workerData.shrinks && !script.steps ? await shrink(script, result) : result;
  parentPort.postMessage({ ...result, steps, story, breach });
});
