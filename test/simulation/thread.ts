import { parentPort } from 'node:worker_threads';
import { runHistory, type Script } from './history.ts';
import { shrink } from './shrink.ts';

// Plays the histories that the main thread sends. Only a breach or a replay needs its story.
parentPort.on('message', async (script: Script) => {
  const result = await runHistory(script);
  if (script.steps) return parentPort.postMessage(result);
  const { steps, story, breach } =
    result.breach && !process.env.NOSHRINK
      ? await shrink(script, result)
      : { ...result, story: result.breach ? result.story : [] };
  parentPort.postMessage({ ...result, steps, story, breach });
});
