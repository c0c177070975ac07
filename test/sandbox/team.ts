import { configMap, deployment, yaml } from './manifests.ts';

/** The file of a stack's one ConfigMap, which is named after the stack. */
export const settings = (stack: string, data: object) => ({ [`${stack}/settings.yaml`]: yaml(configMap(stack, data)) });
export const web = (stack: string, options: object) => ({ [`${stack}/web.yaml`]: yaml(deployment(stack, options)) });

export const byLockstep = (pull) => pull.comments().filter(({ appId }) => appId);

export const commentOn = (pull) => byLockstep(pull).find(({ body }) => body.startsWith('<!-- lockstep:comment'))?.body;

export const dashboardIn = (repo) =>
  repo.issues().find(({ state, body }) => state === 'open' && body.startsWith('<!-- lockstep:dashboard'));

export function checkOn(subject, commit?: string) {
  const [check] = commit ? subject.checks(commit) : subject.checks();
  return { ...check, ...check?.output };
}

/** What stands under a heading, up to the next. */
export function sectionOf(markdown: string, heading: string) {
  return markdown.split(/^#### /m).find((section) => section.split('\n')[0].includes(heading));
}

/** People's actions, each of which resolves once Lockstep has done all that follows from it. */
export function teamOf({ repo, lockstep, cluster }) {
  async function settled(action) {
    const result = await action;
    await lockstep.settle();
    return result;
  }
  return {
    settled,
    push: (files, options?) => settled(repo.push(files, options)),
    open: (files, options?) => settled(repo.openPullRequest(files, options)),
    merge: (pull, method?) => settled(pull.merge(method)),

    /** Opens a pull request and merges it once it is planned. */
    async land(files) {
      const pull = await settled(repo.openPullRequest(files));
      await settled(pull.merge());
      return pull;
    },

    /** Gives Lockstep's reaction and its reply. */
    async say(pull, text: string, options?) {
      const { id } = await settled(pull.say(text, options));
      return {
        reaction: pull.comments().find((comment) => comment.id === id).reactions[0]?.content,
        reply: byLockstep(pull).find((comment) => comment.id > id)?.body,
      };
    },

    /** The live data of a ConfigMap. */
    async dataOf(name: string) {
      return (await cluster.request('GET', `/api/v1/namespaces/${cluster.namespace}/configmaps/${name}`)).body.data;
    },
    editByHand(name: string, data: object) {
      const path = `/api/v1/namespaces/${cluster.namespace}/configmaps/${name}?fieldManager=kubectl-edit`;
      return cluster.must('PATCH', path, { data });
    },
  };
}
