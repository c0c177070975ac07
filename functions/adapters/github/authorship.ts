import type { Installation } from './client.ts';

/** GitHub can leave the App out of an issue or a comment that it wrote, so its account counts too. */
export async function isByApp(repo: Installation, appId: number | undefined, login = ''): Promise<boolean> {
  return appId === repo.appId || (login.endsWith('[bot]') && login === (await repo.botLogin()));
}

/** The items that start with the marker, and that the App wrote. */
export async function ownWithMarker<Item extends { body?: string | null }>(
  items: Item[],
  marker: string,
  isOwn: (item: Item) => Promise<boolean>,
): Promise<Item[]> {
  const marked = items.filter(({ body }) => body?.startsWith(marker));
  const areOwn = await Promise.all(marked.map(isOwn));
  return marked.filter((_, index) => areOwn[index]);
}
