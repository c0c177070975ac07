let builders: Promise<typeof import('./built.ts')> | undefined;

/** Plain folders do not pay for loading the code for Helm and kustomize. */
export function loadBuilders() {
  builders ??= import('./built.ts');
  return builders;
}
