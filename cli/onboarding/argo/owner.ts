import { Unreadable } from '../controllers/unit.ts';

interface Source {
  repoURL: string;
  path?: string;
  ref?: string;
  targetRevision: string;
}

/** The Application that a source belongs to. */
export interface Owner {
  name: string;
  namespace?: string;
  project: string;
  /** Where it is declared. */
  file: string;
  sources: Source[];
}

export type Expand = (text: string) => string;

/** Fills in Argo CD's build environment. Any other variable becomes a blank there, which is rarely meant. */
export function buildEnvironment({ name, namespace = '', project }: Owner, source: Source): Expand {
  const known = new Map([
    ['$', '$'],
    ['ARGOCD_APP_NAME', name],
    ['ARGOCD_APP_NAMESPACE', namespace],
    ['ARGOCD_APP_PROJECT_NAME', project],
    ['ARGOCD_APP_SOURCE_PATH', source.path ?? ''],
    ['ARGOCD_APP_SOURCE_TARGET_REVISION', source.targetRevision],
  ]);
  return (text) =>
    text.replace(/\$(?:\{(\w+)\}|(\w+|\$))/g, (_, braced, bare) => {
      const variable: string = braced ?? bare;
      const value = known.get(variable);
      if (value !== undefined) return value;
      // What follows any other dollar sign may be a piece of a password.
      const shown = /^(ARGOCD|KUBE)_[A-Z_]+$/.test(variable) ? `$${variable}` : 'a variable';
      throw new Unreadable(
        `It uses ${shown} of Argo CD's build environment, which a stack lacks. Write the value, and run init again.`,
      );
    });
}
