import * as z from 'zod';
import { codeOf, TransientError } from '../model/errors.ts';
import type { ApiResponse } from '../ports/clusters.ts';

/** A transient error of one cluster. Unlike any other, a stack's plan shows it, since the other stacks can go on. */
export class ClusterError extends TransientError {
  override readonly name: string = 'ClusterError';
}

/** The cluster cannot be reached or refuses the credential. It ends the run, with one message. */
export class Unreachable extends ClusterError {
  override readonly name = 'Unreachable';
}

const cause = z.object({ field: z.string().default(''), message: z.string().default('') });
const status = z.object({
  reason: z.string().default(''),
  message: z.string(),
  details: z.object({ name: z.string().optional(), causes: z.array(cause).default([]) }).prefault({}),
});

/** The server answered, and said no. Its text can quote the object, so mask it before showing it. */
export class StatusError extends Error {
  override readonly name = 'StatusError';
  readonly status: number;
  readonly reason: string;
  readonly causes: z.infer<typeof cause>[];
  /** What a 404 did not find. Absent when the whole kind or version is not served. */
  readonly about: string | undefined;

  constructor(answer: ApiResponse) {
    const { reason, message, details } = readStatus(answer);
    super(message.replace(missingPermission, '$&; grant it that in RBAC'));
    this.status = answer.status;
    this.reason = reason;
    this.causes = details.causes;
    this.about = details.name;
  }
}

export const missingPermission =
  /User ".*?" cannot \w+ resource ".*?" in API group ".*?" (in the namespace ".*?"|at the cluster scope)/;

/** Who may not impersonate which ServiceAccount, if that is the error. */
export function refusedImpersonation(error: unknown): { user: string; namespace: string; name: string } | undefined {
  const refusal =
    /^serviceaccounts "(.*?)" is forbidden: User "(.*?)" cannot impersonate resource "serviceaccounts" .*? in the namespace "(.*?)"/;
  const [, name, user, namespace] = (isStatusError(error, 403) && refusal.exec(error.message)) || [];
  return name && user && namespace ? { user, namespace, name } : undefined;
}

function readStatus(answer: ApiResponse): z.infer<typeof status> {
  try {
    return status.parse(JSON.parse(answer.body));
  } catch {
    // A load balancer in front of the server answers in its own way.
    return status.parse({ message: `the server answered with status ${answer.status}` });
  }
}

export function isStatusError(error: unknown, ...statuses: number[]): error is StatusError {
  return error instanceof StatusError && (statuses.length === 0 || statuses.includes(error.status));
}

/** A manifest that does not fit its schema is answered with 500, like a fault of the server. */
export function isSchemaMismatch({ message }: StatusError): boolean {
  return /failed to (create (typed (patch|live) object|manager for existing fields)|convert new object)/.test(message);
}

/** The server's merge failed, which can be the manifest's fault, the live object's or the schema's. An update needs no merge. */
export function isApplyBroken(error: unknown): boolean {
  const mergeFailure =
    /failed to (prune fields|merge config|compare objects|convert|add back)|request to convert CR|^(errors:\s+)?\.\S+: /;
  return (
    isStatusError(error, 500) && !isWebhookDown(error) && (isSchemaMismatch(error) || mergeFailure.test(error.message))
  );
}

export function isWebhookDown({ message }: StatusError): boolean {
  return /failed calling webhook|conversion webhook for .* failed/.test(message);
}

/** The kind whose conversion webhook failed, if that is the error. */
export function unconvertibleType(error: unknown): { group: string; kind: string } | undefined {
  const [, group, kind] =
    (isStatusError(error) && /conversion webhook for (\S+)\/\w+, Kind=(\w+)/.exec(error.message)) || [];
  return group && kind ? { group, kind } : undefined;
}

/** The one place that says what an answer calls for. A request with no answer is always retried. */
export function reactionTo(statusError: StatusError): 'refresh' | 'retry' | 'final' {
  if (statusError.status === 401) return 'refresh';
  if (statusError.status === 408 || statusError.status === 429) return 'retry';
  return statusError.status >= 500 && !isApplyBroken(statusError) ? 'retry' : 'final';
}

/** Whether a write that ended so may have been carried out, or may still be. */
export function leavesDoubt(failure: unknown): boolean {
  if (!isStatusError(failure)) return !neverConnected(failure);
  return failure.status >= 500 && !isWebhookDown(failure) && !isApplyBroken(failure);
}

function neverConnected(error: unknown): boolean {
  return isUntrusted(error) || ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'].includes(codeOf(error) ?? '');
}

export function isUntrusted(error: unknown): boolean {
  return /CERT|SIGNATURE|^ERR_(TLS|OSSL)/.test(codeOf(error) ?? '');
}

/** For `.catch`, where Lockstep can do without what RBAC hides. */
export function unlessForbidden(error: unknown): undefined {
  if (!isStatusError(error, 403)) throw error;
}
