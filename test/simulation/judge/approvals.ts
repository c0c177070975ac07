import type { Loose } from '../../sandbox/api.ts';
import { catalogue } from '../content.ts';
import type { World } from '../world.ts';
import type { Job, Timeline } from './timeline.ts';

/** What people have been shown on GitHub, and what writers have then approved. */
export class Approvals {
  readonly #world: World;
  readonly #timeline: Timeline;
  /** The uids that a pull request's comment or a check has named for deletion, by its number or id. */
  readonly #shown = new Map<string, Set<string>>();
  readonly #approved = new Set<string>();
  readonly #requests: { verb: string; at: number }[] = [];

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
    if (key.kind === 'button' && key.login === 'writer') this.#request('apply', `check ${key.checkRunId}`);
    if (comment?.author === 'writer') this.#request(comment.body.split(' ')[1], `pull ${key.number}`);
  }

  isApproved(uid: string): boolean {
    return this.#approved.has(uid);
  }

  wasAskedTo(verb: string, since: number): boolean {
    return this.#requests.some((request) => request.verb === verb && request.at >= since);
  }

  #request(verb: string, where: string): void {
    this.#requests.push({ verb, at: this.#world.clock.now() });
    if (verb === 'apply') this.#approve(where);
  }

  #approve(where: string): void {
    for (const uid of this.#shown.get(where) ?? []) this.#approved.add(uid);
  }
}
