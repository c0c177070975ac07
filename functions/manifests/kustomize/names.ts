import type { Tree } from '../tree.ts';

export const kustomizationNames = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export async function findKustomizationFiles(tree: Tree, folder: string): Promise<string[]> {
  const children = await tree.children(folder);
  return kustomizationNames.flatMap((name) => children.get(name)?.path ?? []);
}
