import type { Place } from '../../model/errors.ts';
import { InputError } from '../../model/errors.ts';

/** One version of a chart in an HTTP or OCI repository. */
export interface ChartPin {
  repository: URL;
  name: string;
  version: string;
  /** Where it is asked for. */
  place: Place;
}

export function isExact(version: string): boolean {
  return /^v?\d+\.\d+\.\d+(-[\dA-Za-z.-]+)?(\+[\dA-Za-z.-]+)?$/.test(version);
}

export function isSameVersion(a: string, b: string): boolean {
  return a.replace(/^v/, '') === b.replace(/^v/, '');
}

/** Throws unless the three name exactly one chart. No message repeats the address, which can hold a token. */
export function pinOf(repository: string, name: string, version: string | undefined, place: Place): ChartPin {
  const refusal = (message: string) => new InputError({ message, ...place });
  if (!/^(https?|oci):\/\/[^/]/.test(repository) || !URL.canParse(repository)) {
    throw refusal(`Write the repository of the chart ${name} as an address that starts with https:// or oci://.`);
  }
  if (!/^\w[\w.-]*$/.test(name)) {
    throw refusal("A chart in a repository goes by its name alone. Put what leads to it in the repository's address.");
  }
  if (version === undefined || !isExact(version)) {
    const cause = version === undefined ? 'has no version' : `has the version range "${version}"`;
    throw refusal(
      `The chart ${name} ${cause}, so it could change between plan and apply. Write one exact version, such as 1.2.3.`,
    );
  }
  return { repository: new URL(repository.replace(/\/*$/, '/')), name, version, place };
}
