import type { StatusError } from '../../kubernetes/failures.ts';
import { unlessForbidden } from '../../kubernetes/failures.ts';
import { listKind, readObject } from '../../kubernetes/read.ts';
import { prunePolicyOf } from '../../model/annotations.ts';
import { formatJson, isJsonObject, type Json, objectAt } from '../../model/json.ts';
import { idOf, type KubeObject, keyOf, type ObjectId, splitApiVersion, typeOf } from '../../model/object.ts';
import { remember } from '../../model/remember.ts';
import type { Edit, Refusal } from '../admission.ts';
import { admissionGroup, isAdmissionRule, isRefuser, mayEnd, parametersOf, refusalOf } from '../admission.ts';
import { fieldsOf, isOurs, managersOf } from '../fields/managers.ts';
import { mergeMaps } from '../fields/merge.ts';
import { ownerOf } from '../owner-labels.ts';
import { possibleKeysOf } from '../siblings.ts';
import { type Declaration, isSubstantial, type Task } from '../task.ts';
import type { Planning } from './request.ts';

/** Why a refusal may not last, and which of this stack's tasks must then go first. */
interface Relief {
  note: string;
  tasks: Task[];
}

const ruleKinds: Record<Refusal['by'], string[]> = {
  webhook: ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
  policy: ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'],
  quota: ['ResourceQuota'],
  limits: ['LimitRange'],
  'pod-security': [],
};

/** Finds the parts of a change that may end a refusal by admission control. It reads the cluster only after a refusal. */
export class Blockers {
  readonly #planning: Planning;
  readonly #changing: Task[];
  readonly #edits = new Map<Task, Edit>();
  readonly #reads = new Map<string, Promise<KubeObject[]>>();

  constructor(planning: Planning, changing: Task[]) {
    this.#planning = planning;
    this.#changing = changing.filter(
      (task) => task.type !== 'hook' && (isSubstantial(task) || task.change.kind === 'Namespace'),
    );
  }

  async reliefFor(blocked: Declaration, statusError: StatusError): Promise<Relief | undefined> {
    const refusal = refusalOf(statusError);
    if (!refusal) return undefined;
    const { namespace } = blocked.declared.id;
    const rules = await this.#rulesOf(refusal, namespace);
    const helps = (edit: Edit) => mayEnd(refusal, namespace, rules, edit);
    const noteOn = ({ id, before, after }: Edit, actor: string) => {
      const verb = !after ? 'deletes' : before ? 'edits' : 'creates';
      return before && isRefuser(refusal, namespace, before)
        ? `${id.kind}/${id.name} refuses it now, and ${actor} ${verb} that first`
        : `the server refuses it now, but that depends on ${id.kind}/${id.name}, which ${actor} ${verb} first`;
    };

    const others = this.#changing.filter((task) => task !== blocked);
    const editOf = (task: Task) => remember(this.#edits, task, () => ownEdit(task));
    const own = others.filter((task) => helps(editOf(task)));
    // The server names only the first rule that refuses, and more may stand behind it.
    const tasks = [...new Set([...own, ...others.filter((task) => mayAlsoRefuse(task, namespace))])];
    if (own[0]) return { note: noteOn(editOf(own[0]), 'this change'), tasks };

    for (const live of [...rules, ...(await this.#inputsOf(rules, namespace))]) {
      const edit = await this.#siblingEdit(live);
      if (edit && helps(edit)) return { note: noteOn(edit, `the stack ${edit.stack}`), tasks };
    }
    return undefined;
  }

  async #rulesOf(refusal: Refusal, namespace: string): Promise<KubeObject[]> {
    const group = refusal.by === 'webhook' || refusal.by === 'policy' ? admissionGroup : '';
    const lists = await Promise.all(ruleKinds[refusal.by].map((kind) => this.#read({ group, kind, namespace })));
    return lists.flat().filter((rule) => isRefuser(refusal, namespace, rule));
  }

  /** The live objects that rules read beside the refused one. */
  async #inputsOf(rules: KubeObject[], namespace: string): Promise<KubeObject[]> {
    const parameters = parametersOf(rules);
    const lists = await Promise.all([
      namespace ? this.#read({ group: '', kind: 'Namespace', namespace: '', name: namespace }) : [],
      namespace ? this.#read({ group: '', kind: 'LimitRange', namespace }) : [],
      parameters
        ? this.#read({
            group: splitApiVersion(parameters.apiVersion).group,
            kind: parameters.kind,
            namespace: parameters.namespace ?? namespace,
            name: parameters.name,
          })
        : [],
    ]);
    return lists.flat();
  }

  /** Without a name, it lists the kind. What RBAC hides is left out. */
  #read({ name, ...id }: Omit<ObjectId, 'name'> & { name?: string }): Promise<KubeObject[]> {
    const { cluster, discovery } = this.#planning;
    const [resource] = discovery.versionsOf(id);
    const namespace = resource?.namespaced ? id.namespace : '';
    return remember(this.#reads, formatJson([typeOf(id), namespace, name ?? '']), async () => {
      if (!resource) return [];
      const found = await (name
        ? readObject(cluster, { resource, id: { ...id, namespace, name } })
        : listKind(cluster, resource, { namespace: namespace || undefined })
      ).catch(unlessForbidden);
      return [found ?? []].flat().map(({ object }) => object);
    });
  }

  /** What another stack of the same change is about to do to one of its objects. */
  async #siblingEdit(live: KubeObject): Promise<(Edit & { stack: string }) | undefined> {
    const { siblings, stack: self } = this.#planning;
    const owner = ownerOf(live);
    if (!owner || owner.stack === self.name || !(await siblings.stateOf(owner))) return undefined;
    const { stack } = owner;
    const outOfSync = await siblings.outOfSync();
    if (!outOfSync.siblings.some(({ name, isIdle, broken }) => name === stack && !isIdle && !broken)) return undefined;

    const id = idOf(live);
    if (!outOfSync.stackOf(id, '')) return prunePolicyOf(live) === 'keep' ? undefined : { id, before: live, stack };
    const declared = (await siblings.declaredBy(stack)).siblings
      .flatMap(({ manifests, namespace }) =>
        manifests.filter(({ object }) => possibleKeysOf(object, namespace).includes(keyOf(id))),
      )
      .at(0)?.object;
    if (!declared) return undefined;
    const { metadata: _metadata, status: _status, ...body } = declared;
    const isEdited = typeOf(id) === 'Namespace' || !holds(live, body);
    return isEdited ? { id, before: live, after: estimate(live, declared), stack } : undefined;
  }
}

function ownEdit(task: Task): Edit {
  const before = 'live' in task ? task.live?.object : undefined;
  if (!('declared' in task)) return { id: task.change, before };
  const { object } = task.declared;
  return {
    id: task.change,
    before,
    after: before && task.type === 'put' ? estimate(before, object, task.adopting) : object,
  };
}

/** The live object once the manifest is applied to it. */
function estimate(live: KubeObject, declared: KubeObject, adopting = false): KubeObject {
  const managers = managersOf(live);
  const fields = (areOurs: boolean) => fieldsOf(managers.filter((manager) => isOurs(manager, adopting) === areOurs));
  const merged = mergeMaps(live, declared, { ours: fields(true), theirs: fields(false) });
  const { labels, annotations } = objectAt(merged, 'metadata') ?? {};
  return {
    ...merged,
    apiVersion: live.apiVersion,
    kind: live.kind,
    metadata: { ...live.metadata, labels, annotations },
  };
}

/** Whether the live value says all that the declared one does. Defaults and an injected certificate make no difference. */
function holds(live: Json | undefined, declared: Json | undefined): boolean {
  if (Array.isArray(declared)) {
    const items = Array.isArray(live) ? live : [];
    return items.length === declared.length && declared.every((item, index) => holds(items[index], item));
  }
  if (!isJsonObject(declared)) return String(declared ?? live) === String(live);
  return Object.entries(declared).every(([key, value]) => key === 'caBundle' || holds(objectAt(live)?.[key], value));
}

/** It edits or deletes a webhook or a policy, or it deletes a quota or a LimitRange of the namespace. */
function mayAlsoRefuse({ change }: Task, namespace: string): boolean {
  if (isAdmissionRule(change)) return change.action !== 'create';
  const isLimit = ['ResourceQuota', 'LimitRange'].includes(typeOf(change));
  return isLimit && change.action === 'delete' && change.namespace === namespace;
}
