import { currentContextIn } from '../../functions/adapters/local/kubeconfig.ts';
import { InputError } from '../../functions/model/errors.ts';
import { jsonText } from '../../functions/report/json.ts';
import { type Line, linesText, titled } from '../../functions/report/terminal.ts';
import { count } from '../../functions/report/text.ts';
import { currentContext } from '../../functions/stacks/choose.ts';
import { choose } from '../onboarding/terraform/choose.ts';
import { takeInventory } from '../onboarding/terraform/inventory.ts';
import { layOut } from '../onboarding/terraform/layout.ts';
import { removedFile, removedText, scriptFile, scriptText, splitResources } from '../onboarding/terraform/let-go.ts';
import { writeOutFolder } from '../onboarding/terraform/out-folder.ts';
import { remarkLines } from '../onboarding/terraform/remarks.ts';
import { readState } from '../onboarding/terraform/state-file.ts';
import { type Output, print, styleOf } from '../terminal.ts';

interface Options extends Output {
  out: string;
  kubeconfig?: string;
  context?: string;
  includeSecrets?: boolean;
}

export async function terraformImport(source: string, options: Options): Promise<number> {
  const { taken, handedOver, left, notes } = choose(
    takeInventory(await readState(source)),
    options.includeSecrets ?? false,
  );
  if (taken.length === 0) {
    const message =
      'The state holds no kubectl_manifest, kubernetes_manifest or kustomization_resource that can be taken, so nothing was written.';
    throw new InputError([{ message }, ...left.map(({ address, message }) => ({ message: `${address}: ${message}` }))]);
  }

  const context = options.context ?? (await currentContextIn(options.kubeconfig)) ?? currentContext;
  const { objects, stacksFile } = layOut(taken, context);
  const { whole, partial } = splitResources(
    handedOver,
    left.map(({ address }) => address),
  );
  writeOutFolder(options.out, [
    ...objects,
    stacksFile,
    { file: removedFile, text: removedText(whole) },
    { file: scriptFile, text: scriptText(handedOver) },
  ]);

  const message = `Some of its instances stay with Terraform, so ${removedFile} cannot name it. Run ${scriptFile}, and narrow its count or for_each to those that stay.`;
  notes.push(...partial.map((address) => ({ address, message })));
  if (options.json) {
    const listed = objects.map(({ text: _text, isSecret: _isSecret, ...object }) => object);
    print(jsonText({ objects: listed, left, notes }));
    return 0;
  }
  const secrets = objects.filter(({ isSecret }) => isSecret).map(({ file }): Line => ['red', file]);
  const letGo = partial.length > 0 ? scriptFile : `${removedFile}, or else ${scriptFile}`;
  const steps = [
    'Read the manifests before you commit them. The state does not mark a sensitive variable inside a kubectl_manifest.',
    `Check each cluster in ${stacksFile.file}, and run lockstep plan and lockstep apply on the folder.`,
    `Make Terraform let go with ${letGo}. Until then, deleting a resource's block destroys its objects.`,
  ];
  const paragraphs = [
    titled('Left with Terraform', remarkLines(left, 'yellow')),
    titled('Notes', remarkLines(notes, 'yellow')),
    titled('Secret values in plain text: encrypt these before you commit them', secrets),
    titled(
      `Wrote ${count(objects.length, 'manifest')} to ${options.out}. Next:`,
      steps.map((step, index) => ['plain', `${index + 1}. ${step}`]),
    ),
  ];
  print(linesText(paragraphs, styleOf()));
  return 0;
}
