import * as z from 'zod';
import type { Repository } from './app.ts';
import { clip, ignored, longTextBytes, withId } from './fields.ts';

const annotationsPerCall = 50;
const maxAnnotations = 200;
const maxButtons = 3;
const titleBytes = 255;
const annotationBytes = 64_000;

export interface Check {
  id: number;
  externalId: string;
  completed: boolean;
}

export interface CheckUpdate {
  /** Left out, the check is still in progress. */
  conclusion?: 'success' | 'failure' | 'action_required' | 'cancelled' | 'neutral';
  title: string;
  summary: string;
  text?: string;
  /** GitHub adds these to those that the check has. The first 200 are sent. */
  annotations?: { file: string; line?: number; message: string }[];
  /** They replace the check's buttons, and show once it has a conclusion. An identifier takes 20 characters. */
  buttons?: { label: string; description: string; identifier: string }[];
}

const checkRun = z.object({
  id: z.number(),
  external_id: z.string().nullable(),
  status: z.string(),
});

function toCheck({ id, external_id, status }: z.infer<typeof checkRun>): Check {
  return { id, externalId: external_id ?? '', completed: status === 'completed' };
}

export async function startCheck(
  repo: Repository,
  { name, commit, externalId, title }: { name: string; commit: string; externalId: string; title: string },
  onRepeat?: () => Promise<void>,
): Promise<number> {
  const output = { title: clip(title, titleBytes), summary: '' };
  const values = { name, head_sha: commit, external_id: externalId, status: 'in_progress', output };
  const findStarted = async () => {
    const [newest] = await ourChecks(repo, commit, name);
    if (newest?.externalId === externalId && !newest.completed) return newest;
    await onRepeat?.();
    return undefined;
  };
  return (await repo.client.create('POST /check-runs', values, withId, findStarted)).id;
}

export async function updateCheck(repo: Repository, id: number, update: CheckUpdate): Promise<void> {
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

/** Newest first. */
export async function ourChecks(repo: Repository, commit: string, name: string): Promise<Check[]> {
  const page = z.object({ check_runs: z.array(checkRun) }).transform(({ check_runs }) => check_runs.map(toCheck));
  const query = { commit, check_name: name, app_id: repo.appId, filter: 'all' };
  const checks = await repo.client.list('GET /commits/{commit}/check-runs', query, page);
  return checks.sort((a, b) => b.id - a.id);
}
