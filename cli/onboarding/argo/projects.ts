import * as z from 'zod';
import { freeze } from '../../../functions/config/freezes.ts';
import type { KubeObject } from '../../../functions/model/object.ts';
import { type Draft, sentences } from '../controllers/unit.ts';
import type { Destination } from './clusters.ts';
import { globMatcher } from './directory.ts';

const patterns = z.array(z.string()).default([]);

const project = z.looseObject({
  syncWindows: z
    .array(
      z.object({
        kind: z.string(),
        schedule: z.string(),
        duration: z.string(),
        timeZone: z.string().optional(),
        description: z.string().optional(),
        andOperator: z.boolean().optional(),
        applications: patterns,
        namespaces: patterns,
        clusters: patterns,
      }),
    )
    .default([]),
  destinationServiceAccounts: z
    .array(z.object({ server: z.string(), namespace: z.string().default('*'), defaultServiceAccount: z.string() }))
    .default([]),
});

interface Application {
  name: string;
  namespace?: string;
  destination: Destination;
}

/** What an AppProject says about one of its Applications. */
export function fromProject(
  object: KubeObject | undefined,
  { name, namespace = '', destination }: Application,
): Partial<Draft> {
  if (!object) return {};
  const title = `the project ${object.metadata.name}`;
  const spec = project.safeParse(object.spec ?? {}).data;
  if (!spec) return { notes: [`Not carried over: ${title}, which init could not read.`] };
  const matches = (patterns: string[], ...texts: string[]) =>
    patterns.some((pattern) => pattern === '*' || texts.some(globMatcher(pattern)));

  const windows = spec.syncWindows.filter(({ applications, namespaces, clusters, andOperator }) => {
    const tests = [
      applications.length > 0 ? matches(applications, name) : [],
      namespaces.length > 0 ? matches(namespaces, namespace) : [],
      clusters.length > 0 ? matches(clusters, destination.name, destination.server) : [],
    ].flat();
    return tests.includes(true) && !(andOperator && tests.includes(false));
  });
  const freezes = windows
    .filter(({ kind }) => kind === 'deny')
    .flatMap(
      ({ schedule, duration, timeZone, description }) =>
        freeze.safeParse({ cron: schedule, duration, timeZone, reason: description || `A sync window of ${title}` })
          .data ?? [],
    );
  const account = spec.destinationServiceAccounts.find(
    (each) => matches([each.server], destination.server) && matches([each.namespace], namespace),
  );
  return {
    settings: { serviceAccount: account?.defaultServiceAccount.replace(':', '/') },
    freezes,
    notes: [
      `Not carried over: the limits and roles of ${title}. Use namespaces and policies.`,
      ...sentences([
        freezes.length < windows.length,
        `Not carried over: a sync window of ${title} that is no plain deny. Write the closed times under freezes.`,
      ]),
    ],
  };
}
