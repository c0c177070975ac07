import { Webhooks } from '@octokit/webhooks';
import * as z from 'zod';
import type { RepositoryConfig } from '../../config/operator.ts';
import { findRepository, isListedBot, type OperatorConfig } from '../../config/operator.ts';
import { InputError } from '../../model/errors.ts';
import type { JobKey } from '../../model/job-key.ts';
import type { WebhookReader } from '../../ports/forge.ts';
import type { Secret } from '../../ports/secrets.ts';
import { keysOfClick } from './clicks.ts';
import { stacked, trunkOf, withId } from './fields.ts';

/** `secret` gives undefined until the App is set up. */
export function gitHubWebhooks(config: OperatorConfig, secret: () => Promise<Secret | undefined>): WebhookReader {
  return async ({ headers, body }) => {
    const { 'x-github-event': event = '', 'x-github-delivery': id, 'x-hub-signature-256': signature } = headers;
    const current = await secret();
    if (!current || !(await isSigned(body, signature, current))) return { is: 'unsigned' };
    try {
      const about = jobKeysOf(event, body, config);
      return about ? { is: 'event', id, event, ...about } : { is: 'irrelevant' };
    } catch (error) {
      if (error instanceof InputError) return { is: 'malformed', reason: error.message };
      throw error;
    }
  };
}

export async function isSigned(body: string, signature: string | undefined, secret: Secret): Promise<boolean> {
  // Octokit throws on an empty body, signature or secret.
  if (!body || !signature) return false;
  for (const value of [secret.value, secret.previous]) {
    if (value && (await new Webhooks({ secret: value }).verify(body, signature))) return true;
  }
  return false;
}

type EventReader = (payload: unknown, repository: RepositoryConfig) => JobKey[];

/** The schema matches only the payloads that matter, so any other payload gives no job. */
function when<T>(schema: z.ZodType<T>, keys: (payload: T, repository: RepositoryConfig) => JobKey[]): EventReader {
  return (payload, repository) => {
    const parsed = schema.safeParse(payload);
    return parsed.success ? keys(parsed.data, repository) : [];
  };
}

const pullRequest = when(
  z.object({
    action: z.enum(['opened', 'reopened', 'synchronize', 'ready_for_review', 'edited', 'stacked', 'closed']),
    changes: z.object({ base: z.object({}).optional() }).optional(),
    pull_request: stacked.extend({ number: z.number(), merged: z.boolean().nullish() }),
  }),
  ({ action, changes, pull_request: { number, merged, ...layer } }, { branch }) => {
    if (trunkOf(layer) !== branch || (action === 'edited' && !changes?.base)) return [];
    const pull: JobKey = { kind: 'pull', number };
    return merged ? [pull, { kind: 'branch' }] : [pull];
  },
);

const push = when(z.object({ ref: z.string() }), ({ ref }, { branch }) =>
  ref === `refs/heads/${branch}` ? [{ kind: 'branch' }] : [],
);

const issueComment = when(
  z.object({
    action: z.literal('created'),
    issue: z.object({
      number: z.number(),
      pull_request: z.object({}).optional(),
      user: z.object({ type: z.string().optional() }).nullish(),
    }),
    comment: z.object({ id: z.number(), body: z.string(), user: z.object({ type: z.string(), login: z.string() }) }),
  }),
  ({ issue, comment }, repository) => {
    const isUnlistedBot = comment.user.type === 'Bot' && !isListedBot(repository, comment.user.login);
    if (isUnlistedBot || !/\/lockstep/i.test(comment.body)) return [];
    const key: JobKey = { kind: 'comment', number: issue.number, commentId: comment.id };
    if (issue.pull_request) return [key];
    // Only Lockstep's own issues take commands. The worker checks which bot opened this one.
    return issue.user?.type === 'Bot' ? [{ ...key, onIssue: true }] : [];
  },
);

const mergeGroup = when(
  z.object({
    action: z.literal('checks_requested'),
    merge_group: z.object({ head_sha: z.string(), base_sha: z.string(), base_ref: z.string() }),
  }),
  ({ merge_group: { head_sha, base_sha, base_ref } }, { branch }) =>
    base_ref === `refs/heads/${branch}` ? [{ kind: 'merge-group', commit: head_sha, base: base_sha }] : [],
);

const readers = new Map<string, EventReader>([
  ['pull_request', pullRequest],
  ['push', push],
  ['issue_comment', issueComment],
  ['merge_group', mergeGroup],
  ['check_run', (payload) => keysOfClick('check_run', payload)],
  ['check_suite', (payload) => keysOfClick('check_suite', payload)],
]);

const aboutRepository = z.object({ repository: z.object({ full_name: z.string() }), installation: withId.optional() });

/** What a verified webhook asks Lockstep to look at, if anything. */
export function jobKeysOf(
  event: string,
  body: string,
  config: OperatorConfig,
): { repository: string; installation?: number; keys: JobKey[] } | undefined {
  const read = readers.get(event);
  if (!read) return undefined;
  const payload = parseJson(body);
  const about = aboutRepository.safeParse(payload).data;
  const repository = about && findRepository(config, about.repository.full_name);
  if (!repository) return undefined;
  const keys = read(payload, repository);
  return keys.length > 0 ? { repository: repository.name, installation: about.installation?.id, keys } : undefined;
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new InputError("The webhook's body is not JSON. Set its content type to application/json on GitHub.");
  }
}
