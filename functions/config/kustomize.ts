import * as z from 'zod';

// Each is read as text, but an editor takes an unquoted 3 for a number.
const text = z.string().meta({ type: ['string', 'number', 'boolean'] });
const pairs = z.record(z.string(), text);

const target = z.strictObject({
  group: z.string().optional(),
  version: z.string().optional(),
  kind: z.string().optional(),
  name: z.string().optional().describe('A regular expression for the whole name.'),
  namespace: z.string().optional(),
  labelSelector: z.string().optional(),
  annotationSelector: z.string().optional(),
});

const patch = z
  .strictObject({
    patch: z
      .union([z.string().min(1), z.record(z.string(), z.unknown()), z.array(z.unknown())])
      .optional()
      .describe('A strategic merge patch or a list of JSON patch operations, as YAML or as a text that holds it.'),
    path: z.string().min(1).optional().describe("A file that holds the patch, from the stack's folder."),
    target: target.optional().describe('Which objects to patch. By default, the one that the patch names.'),
    options: z
      .strictObject({ allowNameChange: z.boolean().optional(), allowKindChange: z.boolean().optional() })
      .optional()
      .describe("Lets a strategic merge patch change its target's name or kind."),
  })
  .refine(({ patch, path }) => (patch === undefined) !== (path === undefined), 'give either patch or path');

const image = z.strictObject({
  name: z.string().min(1).describe('The image as the manifests name it, without its tag.'),
  newName: z.string().optional(),
  newTag: text.optional(),
  digest: z.string().optional(),
});

const labels = z.strictObject({
  pairs,
  includeSelectors: z
    .boolean()
    .optional()
    .describe('Also sets them in selectors and pod templates, as commonLabels does.'),
  includeTemplates: z.boolean().optional().describe('Also sets them in pod templates.'),
});

const replicas = z.strictObject({
  name: z.string().min(1).describe("The workload's name."),
  count: z.number().int().min(0),
});

/** What a stack adds to its folder's kustomization, as a Flux Kustomization or an Argo CD Application does. */
export const kustomize = z.strictObject({
  patches: z.array(patch).optional().describe("Patches that run after the kustomization's own."),
  images: z.array(image).optional().describe("Other names, tags or digests. They override the kustomization's own."),
  components: z
    .array(z.string().min(1))
    .optional()
    .describe("Folders of kustomize components, from the stack's folder."),
  namespace: z.string().min(1).optional().describe('Moves every namespaced object here, whichever namespace it names.'),
  namePrefix: z.string().optional().describe("Goes before every name, in place of the kustomization's own prefix."),
  nameSuffix: z.string().optional().describe("Goes after every name, in place of the kustomization's own suffix."),
  labels: z
    .array(labels)
    .optional()
    .describe("Labels for every object. By default, only in the object's own metadata."),
  annotations: pairs.optional().describe("Annotations for every object, only in the object's own metadata."),
  commonAnnotations: pairs.optional().describe('Annotations for every object and pod template.'),
  replicas: z.array(replicas).optional().describe("Replica counts. They override the kustomization's own."),
});
export type Kustomize = z.infer<typeof kustomize>;
