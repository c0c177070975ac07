import * as z from 'zod';
import { pairs, text } from '../controllers/spec.ts';

export const selector = z.object({
  matchLabels: pairs.default({}),
  matchExpressions: z
    .array(
      z.object({
        key: z.string(),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: z.array(text).default([]),
      }),
    )
    .default([]),
});
type Selector = z.infer<typeof selector>;

export function selects({ matchLabels, matchExpressions }: Selector, labels: Record<string, string>): boolean {
  const labelOf = (key: string) => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(matchLabels).every(([key, value]) => labelOf(key) === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labelOf(key);
      const holds = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
      return holds === (operator === 'In' || operator === 'Exists');
    })
  );
}

export function isEmpty({ matchLabels, matchExpressions }: Selector): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}
