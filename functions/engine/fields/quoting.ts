import { leaves } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { decryptedPatterns } from './sensitive.ts';

/** Patterns of the fields in which a live object holds a secret value, whatever put it there. Its name is no such field. */
export function quotingFields(live: KubeObject, quotesSecret: (text: string) => boolean): string[][] {
  const { apiVersion: _apiVersion, kind: _kind, status: _status, metadata, ...body } = live;
  const content = { ...body, metadata: { labels: metadata.labels, annotations: metadata.annotations } };
  const quoting = leaves(content).filter(({ value }) => quotesSecret(String(value)));
  return decryptedPatterns({ object: live, decrypted: quoting.map(({ path }) => path) });
}
