import { isDeepStrictEqual } from 'node:util';
import { type Json, listAt, objectAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { gained, lost, type Rule, sentenceAbout } from './rule.ts';

export const admissionWebhook: Rule = (versions) => {
  const namesOf = (config: KubeObject) => listAt(config, 'webhooks').flatMap((hook) => textAt(hook, 'name') ?? []);
  const changed = (versions.after ? namesOf(versions.after) : []).filter((name) => {
    const [old, next] = [versions.before, versions.after].map((config) =>
      listAt(config, 'webhooks').find((hook) => textAt(hook, 'name') === name),
    );
    return old && !isDeepStrictEqual(behaviourOf(old), behaviourOf(next));
  });
  const power = versions.after?.kind.startsWith('Mutating') ? 'change or refuse' : 'refuse';
  return [
    ...sentenceAbout(
      gained(versions, namesOf),
      (names) => `It adds the admission webhook ${names}, which can ${power} writes to the cluster.`,
    ),
    ...sentenceAbout(changed, (names) => `It changes what the admission webhook ${names} sees, or how it is called.`),
    ...sentenceAbout(lost(versions, namesOf), (names) => `It removes the admission webhook ${names}, and its checks.`),
  ];
};

/** A renewed certificate or a new timeout is routine. */
function behaviourOf(hook: Json | undefined) {
  const { timeoutSeconds: _timeout, clientConfig, ...rest } = objectAt(hook) ?? {};
  const { caBundle: _certificate, ...address } = objectAt(clientConfig) ?? {};
  return { ...rest, address };
}

export const versionUnserved: Rule = (versions) => {
  const servedBy = (crd: KubeObject) =>
    listAt(crd, 'spec', 'versions').flatMap((each) => (valueAt(each, 'served') && textAt(each, 'name')) || []);
  return sentenceAbout(
    lost(versions, servedBy),
    (names) => `It stops serving ${names}, so manifests and controllers that use that version fail.`,
  );
};
