import type { Loose } from '../../sandbox/api.ts';
import { catalogue, entryOf } from '../content.ts';
import type { World } from '../world.ts';
import type { Job, Timeline } from './timeline.ts';

/** What people have been shown on GitHub, and what those with the right have then approved or asked for. */
export class Approvals {
  readonly #world: World;
  readonly #timeline: Timeline;
  /** The uids that a pull request's comment or a check has named for deletion, by its number or id. */
  readonly #shown = new Map<string, Set<string>>();
  readonly #approved = new Set<string>();
  readonly #requests: { verb: string; stack?: string; by: string; at: number }[] = [];

  constructor(world: World, timeline: Timeline) {
    [this.#world, this.#timeline] = [world, timeline];
  }

  /** A report names objects and not uids, so it stands for each uid that the plan behind it can have read. */
  seeReport(where: string, markdown: string, { startedAt }: Job): void {
    const shown = this.#shown.get(where) ?? new Set();
    for (const section of markdown.split(/^#### /m)) {
      const heading = /^⚠️ (Deletes|Held)/.exec(section)?.[1];
      const since = heading === 'Held' ? 0 : startedAt;
      for (const name of Object.keys(catalogue).filter((each) => heading && section.includes(`/${each}`)))
        for (const { uid } of this.#timeline.stretchesOf(name, since)) shown.add(uid);
    }
    this.#shown.set(where, shown);
  }

  /** Sees each webhook as GitHub sends it, whether or not it arrives. */
  seeEvent(name: string, key: Loose): void {
    const { pulls, records } = this.#world.repo;
    const comment = records.comments.find(({ id }) => id === key.commentId);
    const isMerged = pulls.some(({ number, merged }) => number === key.number && merged);
    if (name === 'pull_request.closed' && isMerged) this.#approve(`pull ${key.number}`);
    if (key.kind === 'button') this.#request(key.login, ['apply'], `check ${key.checkRunId}`);
    if (comment) this.#request(comment.author, comment.body.split(' ').slice(1), `pull ${key.number}`);
  }

  isApproved(uid: string): boolean {
    return this.#approved.has(uid);
  }

  /** By someone with the right. A request that names a stack also counts for any other name of its folder. */
  wasAskedTo(verb: string, since: number, stack?: string, by?: string): boolean {
    const pathsOf = (name: string) =>
      this.#timeline.contentsSince(0).flatMap((each) => entryOf(each, name)?.path ?? []);
    const isAbout = (named?: string) =>
      !stack ||
      !named ||
      named === stack ||
      (verb === 'apply' && pathsOf(named).some((path) => pathsOf(stack).includes(path)));
    return this.#requests.some(
      (request) => request.verb === verb && request.at >= since && (!by || request.by === by) && isAbout(request.stack),
    );
  }

  #request(by: string, [verb, pattern, option]: string[], where: string): void {
    if (by !== 'admin' && (by !== 'writer' || this.#world.controls.has('approvers'))) return;
    const request = { stack: pattern === '*' ? undefined : pattern, by, at: this.#world.clock.now() };
    this.#requests.push({ verb, ...request });
    if (option === '--override') this.#requests.push({ verb: 'override', ...request });
    else if (verb === 'apply') this.#approve(where);
  }

  #approve(where: string): void {
    for (const uid of this.#shown.get(where) ?? []) this.#approved.add(uid);
  }
}
