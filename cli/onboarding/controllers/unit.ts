import type { Freeze } from '../../../functions/config/freezes.ts';
import type { JsonObject } from '../../../functions/model/json.ts';
import type { Manifest } from '../../../functions/model/object.ts';
import type { Settings } from '../proposal.ts';

/** What every reader produces: one stack, before it has a name. */
export interface Draft {
  /** Undefined if no folder here stands for it. */
  path?: string;
  settings: Settings;
  /** What is not carried over and would change what is deployed, each with what to do. */
  unresolved: string[];
  /** What is not carried over and would not change what is deployed. */
  notes: string[];
  freezes?: Freeze[];
  /** Set for a stack that gets a new folder, with these values in a file. */
  values?: JsonObject;
  /** Variables whose values are not in Git. They matter only to the objects that they land in. */
  unknown?: { variables: string[]; reason: string };
}

/** A Flux Kustomization or HelmRelease, or an Argo CD Application. An ApplicationSet is one only if it cannot be expanded. */
export interface Unit {
  kind: 'Kustomization' | 'HelmRelease' | 'Application' | 'ApplicationSet';
  name: string;
  /** Tells it from the others on its cluster. */
  id: string;
  /** Undefined for the cluster that its controller runs in. */
  cluster?: string;
  /** One for each source. None for an ApplicationSet that generates nothing. */
  drafts: Draft[];
  /** The ids of those that it waits for. */
  needs?: string[];
  /** Whether it is ready only once the units that it declares are. */
  waits?: boolean;
  /** What to know even if it gets no stack. */
  notes?: string[];
}

export function unitId(kind: string, name: string, namespace = ''): string {
  return `${kind} ${namespace}/${name}`;
}

function draftOf(parts: Partial<Draft>): Draft {
  return { settings: {}, unresolved: [], notes: [], ...parts };
}

/** Joins what several readers say about one stack. */
export function combine(...parts: Partial<Draft>[]): Draft {
  return {
    ...Object.assign({}, ...parts),
    settings: Object.assign({}, ...parts.map(({ settings }) => settings)),
    unresolved: parts.flatMap(({ unresolved = [] }) => unresolved),
    notes: parts.flatMap(({ notes = [] }) => notes),
  };
}

/** Stops a reader that cannot describe its stack at all. The message says what to do. */
export class Unreadable extends Error {
  override readonly name = 'Unreadable';
}

/** What cannot be read still becomes a stack, which fails until a person has written it. */
export async function orUnresolved(read: () => Promise<Partial<Draft>>): Promise<Draft> {
  try {
    return draftOf(await read());
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return draftOf({ unresolved: [error.message] });
  }
}

/** The sentences whose condition holds. */
export function sentences(...entries: [condition: unknown, sentence: string][]): string[] {
  return entries.flatMap(([condition, sentence]) => (condition ? sentence : []));
}

/** Without the keys that say nothing. Undefined if none is left. */
export function compact<Given extends object>(given: Given): Given | undefined {
  const isEmpty = (value: unknown) =>
    value === undefined || value === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
  const entries = Object.entries(given).filter(([, value]) => !isEmpty(value));
  return entries.length > 0 ? (Object.fromEntries(entries) as Given) : undefined;
}

/** An object that a controller would find in its cluster. */
export interface Declared extends Manifest {
  /** The files that it was rendered from. */
  inputs: string[];
}

/** Holds a folder for each HelmRelease's values. Its HelmRelease's folder may be one that Flux reads whole. */
export const releasesFolder = 'helm-releases';

/** A path of the repository, as seen from one of those folders. */
export function fromRelease(path: string): string {
  return `../../${path}`;
}
