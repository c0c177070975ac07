const sample =
  /^(.*[-_.])?(samples?|examples?|templates?|skeletons?|fixtures?|testdata)$|^(_*tests?_*|e2e|docs?|hack)$/i;
const listsTargets = /^(clusters?|overlays?|envs?|environments?|namespaces)$/i;

/** Whether a folder lies among samples, templates or tests. Below `overlays` and the like, `test` is an environment. */
export function isSample(folder: string): boolean {
  const steps = folder.split('/');
  const at = steps.findIndex((step) => sample.test(step));
  return at >= 0 && !steps.slice(0, at).some((step) => listsTargets.test(step));
}

export const sampleReason = 'By its name, it is a sample, a template or a test.';
