import { type Json, listAt, numberAt, objectAt, textAt, valueAt } from '../../model/json.ts';
import { type KubeObject, podTemplateOf } from '../../model/object.ts';
import { gained, type Rule, sentenceAbout, textsAt } from './rule.ts';

export const scaleToZero: Rule = ({ before, after }) => {
  const [from = 0, to] = [before, after].map((object) => numberAt(object, 'spec', 'replicas'));
  return from > 0 && to === 0 ? [`It scales to zero replicas, from ${from}, so all its pods stop.`] : [];
};

export const hostAccess: Rule = (versions) =>
  sentenceAbout(gained(versions, privilegesOf), (privileges) => `Its pods get ${privileges}.`);

const hostNamespaces = {
  hostNetwork: "the node's network (hostNetwork)",
  hostPID: "the node's processes (hostPID)",
  hostIPC: "the node's shared memory (hostIPC)",
};

/** Those that the baseline Pod Security Standard allows. */
const ordinaryCapabilities =
  /^(CAP_)?(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)$/;

function privilegesOf(object: KubeObject): string[] {
  const pod = objectAt(podTemplateOf(object), 'spec');
  const containers = [...listAt(pod, 'initContainers'), ...listAt(pod, 'containers')];
  const isHostProcess = (part?: Json) => valueAt(part, 'securityContext', 'windowsOptions', 'hostProcess') === true;
  return [
    ...containers.flatMap(privilegesOfContainer),
    ...Object.entries(hostNamespaces).flatMap(([key, what]) => (valueAt(pod, key) === true ? what : [])),
    ...listAt(pod, 'volumes')
      .flatMap((volume) => textAt(volume, 'hostPath', 'path') ?? [])
      .map((path) => `the node's path ${path} (hostPath)`),
    ...([pod, ...containers].some(isHostProcess) ? ['a process on the node (hostProcess)'] : []),
  ];
}

function privilegesOfContainer(container: Json): string[] {
  const isPrivileged = valueAt(container, 'securityContext', 'privileged') === true;
  return [
    ...(isPrivileged ? [`a privileged container (${textAt(container, 'name')})`] : []),
    ...textsAt(container, 'securityContext', 'capabilities', 'add')
      .filter((capability) => !ordinaryCapabilities.test(capability))
      .map((capability) => `the capability ${capability}`),
    ...listAt(container, 'ports')
      .flatMap((port) => numberAt(port, 'hostPort') || [])
      .map((port) => `the node's port ${port} (hostPort)`),
  ];
}
