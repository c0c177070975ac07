import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import * as z from 'zod';
import { listAt, textAt } from '../model/json.ts';
import type { Api } from './api.ts';
import { unlessForbidden } from './failures.ts';

/** A dry run is authorised as a write, so planning needs all of these too. */
const verbs = ['get', 'list', 'create', 'patch', 'update', 'delete'];

const review = z.object({ status: z.object({ allowed: z.boolean() }) });

/** What Lockstep may not do to a resource. The namespace "" stands for the whole cluster. */
export async function missingVerbs(
  api: Api,
  about: { group: string; resource: string; namespace: string },
): Promise<string[]> {
  const ask = async (verb: string) => {
    const { body } = await api.send({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      body: { spec: { resourceAttributes: { ...about, verb } } } satisfies V1SelfSubjectAccessReview,
    });
    return review.parse(body).status.allowed ? [] : verb;
  };
  return (await Promise.all(verbs.map(ask))).flat();
}

/** None where RBAC hides them. */
export async function visibleNamespaces(api: Api): Promise<string[]> {
  const reply = await api.send({ method: 'GET', path: '/api/v1/namespaces' }).catch(unlessForbidden);
  return listAt(reply?.body, 'items').flatMap((item) => textAt(item, 'metadata', 'name') ?? []);
}
