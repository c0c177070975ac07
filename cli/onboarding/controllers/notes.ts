import { objectAt } from '../../../functions/model/json.ts';
import { count } from '../../../functions/report/text.ts';
import type { Installation } from './follow.ts';
import { sentences } from './unit.ts';

/** What else the controllers do in this repository, and no stack does. */
export function notesAbout(installations: Installation[], helmReleases?: boolean): string[] {
  const all = (kind: string, group = '') =>
    installations
      .flatMap(({ objects }) => objects.flatMap((each) => each.all(kind)))
      .filter(({ object }) => object.apiVersion.includes(group));
  const flux = (kind: string) => all(kind, 'fluxcd').length;
  const configMaps = (name: string) => all('ConfigMap').filter(({ object }) => object.metadata.name === name);
  const settings = configMaps('argocd-cm').flatMap(({ object }) => Object.keys(objectAt(object, 'data') ?? {}));
  const customized = [
    ...new Set(settings.filter((key) => key.startsWith('resource.')).map((key) => key.split('.', 3).join('.'))),
  ];
  return sentences(
    [
      !helmReleases && flux('HelmRelease'),
      `Flux is still needed for ${count(flux('HelmRelease'), 'HelmRelease')}. With --helm-releases, init makes a stack of each.`,
    ],
    [
      flux('Alert'),
      `Not carried over: the notifications of ${count(flux('Alert'), 'Flux Alert')}. Lockstep's operator sets up its own.`,
    ],
    [flux('ImageUpdateAutomation'), 'Not carried over: ImageUpdateAutomation. Lockstep commits no new image tags.'],
    [
      flux('ResourceSet'),
      'Not carried over: what each ResourceSet generates. The ResourceSets stay objects, and need the Flux Operator.',
    ],
    [
      configMaps('argocd-notifications-cm').length,
      "Not carried over: the notifications in argocd-notifications-cm. Lockstep's operator sets up its own.",
    ],
    [customized.length, `Not carried over: ${customized.join(', ')} in argocd-cm. Use healthScripts, ignore and omit.`],
  );
}
