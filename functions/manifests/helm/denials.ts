import { InputError, TransientError } from '../../model/errors.ts';
import { describeUrl, type Fetched } from '../remote/fetcher.ts';

/** Some hosts answer 404 for what the caller may not see. */
export function isDenied({ status }: Fetched): boolean {
  return [401, 403, 404].includes(status);
}

/** `remedy` says how to add or correct a login. A password that is refused can be renewed without a commit. */
export function denial({ status }: Fetched, url: URL, remedy: string, { sentLogin = false } = {}): Error {
  if (status === 401 && sentLogin) return new TransientError(`${describeUrl(url)} refused the login. ${remedy}`);
  const advice = status === 404 ? 'Check the address.' : `The address is wrong, or the chart is private. ${remedy}`;
  return new InputError(`${describeUrl(url)} answered with status ${status}. ${advice}`);
}
