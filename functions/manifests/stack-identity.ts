import type { Stack } from '../config/stacks.ts';

type Identity = Pick<Stack, 'serviceAccount' | 'namespaces'>;

const serviceAccountForm = /^([a-z\d]([a-z\d-]{0,61}[a-z\d])?\/)?[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/;
const namespacePatternForm = /^[a-z\d*]([a-z\d*-]{0,61}[a-z\d*])?$/;
const placeholder = /\{\d+\}/;

/** The `serviceAccount` and `namespaces` of one of an entry's stacks. */
export function settleIdentity(
  written: Identity,
  fill: (text: string) => string,
  complain: (key: keyof Identity, cause: string) => void,
): Identity {
  const serviceAccount = written.serviceAccount && fill(written.serviceAccount);
  if (serviceAccount && !serviceAccountForm.test(serviceAccount) && !placeholder.test(serviceAccount)) {
    complain('serviceAccount', `"${serviceAccount}" cannot name one. Write NAME or NAMESPACE/NAME, in lower case.`);
  }
  const namespaces = written.namespaces?.map((pattern) => {
    const filled = fill(pattern);
    // A folder with a * in its name must not widen the pattern.
    const isSound = namespacePatternForm.test(filled) && filled.split('*').length === pattern.split('*').length;
    if (!isSound && !placeholder.test(filled)) {
      complain('namespaces', `"${filled}" cannot name one. Use up to 63 lower-case letters, digits and "-".`);
    }
    return filled;
  });
  return { ...(serviceAccount && { serviceAccount }), ...(namespaces && { namespaces }) };
}
