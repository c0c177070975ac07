import type { Stack } from '../config/stacks.ts';
import type { Checkout } from '../model/checkout.ts';
import { describeProblem, type Problem } from '../model/errors.ts';
import { type Finish, finisherFor } from './finish.ts';
import { findSource } from './inputs.ts';
import { limits } from './limits.ts';
import { loadBuilders } from './load-builders.ts';
import { Remotes } from './remote/remotes.ts';
import type { Rendering, Tools } from './rendering.ts';
import { Survey } from './survey.ts';
import { Tree } from './tree.ts';
import { readDocuments, StackBudget } from './yaml/documents.ts';
import { kubectlDialect } from './yaml/scalars.ts';

/** Bad input becomes errors. Only a failure of the checkout, of the renderer or of the cluster throws. */
export async function renderStack(checkout: Checkout, stack: Stack, tools: Tools): Promise<Rendering> {
  const survey = new Survey(new Tree(checkout));
  const remotes = new Remotes(survey, tools);
  return remotes.explain(await renderSource(survey, stack, tools, remotes));
}

async function renderSource(survey: Survey, stack: Stack, tools: Tools, remotes: Remotes): Promise<Rendering> {
  const source = await findSource(survey, stack, remotes);
  if (source.type === 'gone') return { ...failed([]), folderGone: true };
  if (source.type === 'refused' || survey.overLimit) return failed(survey.errors);
  const finish = await finisherFor(survey, stack, tools.keyring);
  if (source.type !== 'plain' && survey.errors.length > 0) return failed(survey.errors);
  remotes.checkFetched();

  const rendering = await survey.attempt(async () => {
    if (source.type === 'plain') return readFiles(survey.tree, source.files, finish);
    const { renderChart, renderKustomization } = await loadBuilders();
    if (source.type === 'helm') return renderChart(survey.tree, source, stack, tools, finish);
    return renderKustomization(survey.tree, source.staging, stack, tools, finish);
  });
  const { manifests, errors, warnings, omitted, quotesSecret } = rendering ?? failed([]);
  if (manifests.length > limits.objectsInStack) {
    return failed([{ message: `The stack declares more than ${limits.objectsInStack} objects. Split it.` }]);
  }
  return {
    manifests,
    errors: inOrder([...survey.errors, ...errors]),
    warnings: [...new Set(warnings)],
    ...(omitted && { omitted }),
    ...(quotesSecret && { quotesSecret }),
  };
}

async function readFiles(tree: Tree, files: string[], finish: Finish): Promise<Rendering> {
  const contents = await Promise.all(files.map(async (file) => ({ file, bytes: await tree.read(file) })));
  const budget = new StackBudget();
  const readings = contents.map(({ file, bytes }) => readDocuments(bytes, file, kubectlDialect, budget));
  const { errors, warnings, ...finished } = await finish(
    readings.flatMap(({ documents }) => documents),
    contents,
  );
  return {
    ...finished,
    errors: [...readings.flatMap(({ errors }) => errors), ...errors],
    warnings: [...readings.flatMap(({ warnings }) => warnings), ...warnings],
  };
}

function failed(errors: Problem[]): Rendering {
  return { manifests: [], errors: inOrder(errors), warnings: [] };
}

/** Files are read concurrently and some more than once, yet the same input must give the same errors. */
function inOrder(errors: Problem[]): Problem[] {
  const distinct = new Map(errors.map((error) => [describeProblem(error), error]));
  const key = ({ file = '', line = 0, message }: Problem) => `${file}\n${String(line).padStart(9)}${message}`;
  return [...distinct.values()].sort((a, b) => (key(a) < key(b) ? -1 : 1));
}
