import type { ControlChange } from '../model/control-change.ts';
import { type Group, groupsOf } from '../model/group-by.ts';
import type { Quote } from './summary.ts';
import { few } from './text.ts';

export const controlsHeading = 'This pull request changes the controls';

type Key = ControlChange['keys'][number];

/** What a stack's key means at its new value. */
const consequences: Record<string, string> = {
  'apply auto': 'so a merge applies it with no command',
  'apply manual': 'so a merge waits for a command',
  'apply off': 'so nothing is applied',
  'dependsOn unset': 'so it waits for no other stack',
  'serviceAccount unset': "so it uses Lockstep's own credential",
  'namespaces unset': 'so it reaches all that the repository may',
  'onFailure rollback': 'so a failed rollout is rolled back',
  'onFailure stay': 'so a failed rollout stays',
  'drift correct': 'so edits made by hand are reverted unasked',
  'drift report': 'so drift is only reported',
};

/** Stacks that change alike, as those of one pattern do, share a sentence. */
export function groupControlChanges(changes: readonly ControlChange[]): Group<ControlChange>[] {
  return groupsOf(changes, ({ name, ...rest }) => JSON.stringify([rest, rest.of !== 'stack' && name]));
}

/** Says what happens to the subject, and then to each key. `quote` encloses all that comes from the repository. */
export function describeControlChange(
  group: Group<ControlChange>,
  quote: Quote,
  mostNamed = Number.POSITIVE_INFINITY,
): { title: string; details: string[] } {
  const [{ of, event, replaces, keys }] = group;
  const names = few(group, mostNamed, ({ name }) => quote(name));
  const subject = group.length > 1 && of === 'stack' ? `each of the stacks ${names}` : `the ${of} ${names}`;
  const title = {
    added: `Adds ${subject}`,
    removed: `Removes ${subject}`,
    retired: `Retires ${subject}, which deletes its objects`,
    changed: replaces ? `Puts ${subject} in place of ${quote(replaces)}` : `Changes ${subject}`,
  }[event];
  const detail = (key: Key) => {
    const consequence = of === 'stack' && consequences[`${key.key} ${key.after ?? 'unset'}`];
    return `${describeKey(key, event, quote)}${consequence ? `, ${consequence}` : ''}`;
  };
  return { title, details: keys.map(detail) };
}

function describeKey({ key, before, after }: Key, event: ControlChange['event'], quote: Quote): string {
  const value = (text: string | undefined) =>
    text === undefined ? 'not set' : quote(text.trim().replace(/\s*\n\s*/g, ' '));
  if (event === 'added') return `${quote(key)} is ${value(after)}`;
  if (event === 'removed') return `${quote(key)} was ${value(before)}`;
  return `${quote(key)} was ${value(before)} and is now ${value(after)}`;
}
