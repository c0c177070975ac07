import { posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { remember } from '../../../functions/model/remember.ts';
import { type Repository, relativePath } from '../repository.ts';

const byDefault =
  `.github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml
  codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`.replace(/\s+/g, '\n');

const matchers = new Map<string, Ignore>();

/**
 * Whether a source leaves a file out. The last rule that matches decides: Flux's defaults, each .sourceignore from the
 * root down, and the source's `own`, which also turn the defaults off.
 */
export async function isIgnored(repository: Repository, root: string, file: string, own?: string): Promise<boolean> {
  const steps = relativePath(root, file).split('/');
  const found = await Promise.all(
    steps.map(async (_, depth) =>
      lastMatch(
        await repository.textOf(posix.join(root, ...steps.slice(0, depth), '.sourceignore')),
        steps.slice(depth),
      ),
    ),
  );
  const rule =
    lastMatch(own, steps) ?? found.findLast(Boolean) ?? (own === undefined ? lastMatch(byDefault, steps) : undefined);
  return rule !== undefined && !rule.startsWith('!');
}

/** Unlike Git, Flux takes a file back in although its folder is ignored. So each rule is asked alone. */
function lastMatch(rules: string | undefined, steps: string[]): string | undefined {
  const matcherOf = (rule: string) =>
    remember(matchers, rule, () => ignore({ ignorecase: false }).add(rule.replace(/^!/, '')));
  return rules?.split(/\r?\n/).findLast((rule) => matcherOf(rule).ignores(steps.join('/')));
}
