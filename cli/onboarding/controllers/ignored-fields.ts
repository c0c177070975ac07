import * as z from 'zod';
import type { FieldRule } from '../../../functions/config/stacks.ts';
import { pointerSteps } from '../../../functions/manifests/json-pointer.ts';
import { parseFieldPattern } from '../../../functions/model/field-pattern.ts';

const texts = z.array(z.string()).optional();

export const ignoreDifferences = z.array(
  z.object({
    kind: z.string().optional(),
    namespace: z.string().optional(),
    name: z.string().optional(),
    jsonPointers: texts,
    jqPathExpressions: texts,
    managedFieldsManagers: texts,
  }),
);

export function toIgnoreRules(differences: z.infer<typeof ignoreDifferences>): {
  rules: FieldRule[];
  untranslated: string[];
} {
  const untranslated: string[] = [];
  const leave = (what: string) => {
    untranslated.push(what);
    return [];
  };
  const rules = differences.flatMap(({ kind = '*', namespace, name, ...paths }) => {
    const { managedFieldsManagers = [], jsonPointers = [], jqPathExpressions = [] } = paths;
    for (const manager of managedFieldsManagers) leave(`the manager ${manager}`);
    const fields = [
      ...jsonPointers.flatMap((pointer) => fromPointer(pointer) ?? leave(pointer)),
      ...jqPathExpressions.flatMap((expression) => fromJq(expression) ?? leave(expression)),
    ];
    // Without a namespace, it is not known whether the kind has one.
    const scopes = namespace ? [`${namespace}/`] : name ? ['', '*/'] : [''];
    return fields.length > 0 ? scopes.map((scope) => ({ objects: `${kind}/${scope}${name || '*'}`, fields })) : [];
  });
  return { rules, untranslated };
}

function fromPointer(pointer: string): string | undefined {
  // People leave out the first slash, or add one at the end.
  const keys = pointerSteps(`/${pointer}`).filter(Boolean);
  return checked(
    keys
      .map((key) => (/^[a-z][\w-]*$/i.test(key) ? `.${key}` : `[${/^\d+$/.test(key) ? key : JSON.stringify(key)}]`))
      .join(''),
  );
}

/** Only paths, with list items chosen by position, by name or all. */
function fromJq(expression: string): string | undefined {
  const path = expression
    .replace(/\[\]\?? *\| *select\(\.name *== *"([\w-]+)"\)( *\| *)?/g, '[$1]')
    .replace(/\.("[^"]*")/g, '[$1]')
    .replaceAll('[]', '[*]')
    .replaceAll('?', '');
  return /^(\.\w+|\[([\w*-]+|"[^"]+")\])+$/.test(path) ? checked(path) : undefined;
}

function checked(path: string): string | undefined {
  return parseFieldPattern(path) && path.replace(/^\./, '');
}
