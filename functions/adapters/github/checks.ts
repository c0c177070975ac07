import * as z from 'zod';
import type { CheckRun, CheckUpdate, NewCheck } from '../../ports/forge.ts';
import { externalIdOf, jobKeyOfCheck } from './check-ids.ts';
import type { Installation } from './client.ts';
import { clip, ignored, longTextBytes, withId } from './fields.ts';

const annotationsPerCall = 50;
const maxAnnotations = 200;
const maxButtons = 3;
const titleBytes = 255;
const annotationBytes = 64_000;

const checkRun = z.object({
  id: z.number(),
  external_id: z.string().nullable(),
  status: z.string(),
});

export async function startCheck(
  repo: Installation,
  { name, commit, rerun, title, summary = '' }: NewCheck,
  onRepeat?: () => Promise<void>,
): Promise<number> {
  const output = { title: clip(title, titleBytes), summary: clip(summary, longTextBytes) };
  // Without it, GitHub links to the App's homepage.
  const details_url = `${repo.webUrl}/${rerun.kind === 'pull' ? `pull/${rerun.number}` : `commit/${commit}`}`;
  const values = {
    name,
    head_sha: commit,
    external_id: externalIdOf(rerun),
    details_url,
    status: 'in_progress',
    output,
  };
  const findStarted = async () => {
    const [newest] = await checksOn(repo, commit, name);
    if (newest?.rerun && externalIdOf(newest.rerun) === values.external_id && !newest.completed) return newest;
    await onRepeat?.();
    return undefined;
  };
  return (await repo.client.create('POST /check-runs', values, withId, findStarted)).id;
}

export async function updateCheck(repo: Installation, id: number, update: CheckUpdate): Promise<void> {
  const { conclusion, title, summary, text = '', annotations = [], buttons = [] } = update;
  const patch = (values: object) => repo.client.call('PATCH /check-runs/{id}', { id, ...values }, ignored);
  const heading = { title: clip(title, titleBytes), summary: clip(summary, longTextBytes) };
  const unsent = annotations.slice(0, maxAnnotations).map(({ file, line = 1, message }) => ({
    path: file,
    start_line: line,
    end_line: line,
    annotation_level: 'failure',
    message: clip(message, annotationBytes),
  }));
  // The conclusion goes last, so that a finished check is a whole one.
  while (unsent.length > annotationsPerCall) {
    await patch({ output: { ...heading, annotations: unsent.splice(0, annotationsPerCall) } });
  }
  await patch({
    status: conclusion ? 'completed' : 'in_progress',
    conclusion,
    output: { ...heading, text: clip(text, longTextBytes), annotations: unsent },
    actions: buttons.slice(0, maxButtons).map(({ label, description, identifier }) => ({
      label: clip(label, 20),
      description: clip(description, 40),
      identifier,
    })),
  });
}

export async function checksOn(repo: Installation, commit: string, name: string): Promise<CheckRun[]> {
  const page = z.object({ check_runs: z.array(checkRun) }).transform(({ check_runs }) => check_runs);
  const query = { commit, check_name: name, app_id: repo.appId, filter: 'all' };
  return (await repo.client.list('GET /commits/{commit}/check-runs', query, page))
    .map(({ id, external_id, status }) => ({
      id,
      completed: status === 'completed',
      rerun: jobKeyOfCheck(external_id, commit),
    }))
    .sort((a, b) => b.id - a.id);
}
