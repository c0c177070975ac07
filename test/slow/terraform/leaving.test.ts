import { expect } from 'vitest';
import { cli } from '../../sandbox/cli.ts';
import { test } from '../../sandbox/fixtures.ts';
import { Folder } from '../../sandbox/folder.ts';
import { configMap, deployment, secret, service, widget, widgetDefinition } from '../../sandbox/manifests.ts';
import { openTofu } from '../../sandbox/terraform.ts';

const providers = `terraform {
  required_providers {
    kubectl    = { source = "registry.terraform.io/hashicorp/kubectl" }
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}
`;

const root = `${providers}
locals { objects = jsondecode(file("objects.json")) }

resource "kubectl_manifest" "definition" { yaml_body = yamlencode(local.objects.definition) }

resource "kubectl_manifest" "shop" {
  for_each           = local.objects.shop
  yaml_body          = yamlencode(each.value)
  override_namespace = local.objects.namespace
  server_side_apply  = each.value.kind == "Service"
  ignore_fields      = each.value.kind == "Deployment" ? ["spec.replicas"] : null
  wait_for_rollout   = false
  depends_on         = [kubectl_manifest.definition]
}

module "team" {
  source   = "./team"
  for_each = toset(["payments"])
  objects  = local.objects.team
}
`;

const team = `${providers}
variable "objects" {}

resource "kubernetes_manifest" "this" {
  count    = length(var.objects)
  manifest = var.objects[count.index]
}
`;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Fifty objects. The second edition changes three of them. */
function objectsFor(namespace, edition) {
  const group = `${namespace}.example.com`;
  const container = { resources: { requests: { cpu: 0.5, memory: '1024Mi' } }, stdin: false };
  const shop = [
    configMap('changed', { edition: String(edition) }),
    configMap('shrunk', { kept: 'yes', ...(edition === 1 && { dropped: '0644' }) }),
    secret('payments', { key: `api-key-${edition}` }),
    widget(group, { steps: [{ name: 'build' }, { name: 'test' }] }),
    ...times(5, (index) => deployment(`web-${index}`, { replicas: 1, container })),
    ...times(5, (index) => service(`web-${index}`)),
    ...times(31, (index) => configMap(`settings-${index}`)),
  ];
  const metadata = { namespace, labels: { tier: 1 } };
  return {
    namespace,
    definition: widgetDefinition(group),
    shop: Object.fromEntries(shop.map((object) => [`${object.kind} "${object.metadata.name}"`, object])),
    team: [
      deployment('team', { metadata, replicas: '1' }),
      service('team', { ports: [{ port: '80', targetPort: 8080 }] }, metadata),
      ...times(2, (index) => configMap(`team-${index}`, { retries: 3 }, metadata)),
    ],
  };
}

test("a state that got ahead of the cluster is found out, and its objects leave Terraform's hands intact", async ({
  cluster,
  folder,
}) => {
  const { namespace } = cluster;
  const declare = (edition) => folder.write({ 'objects.json': JSON.stringify(objectsFor(namespace, edition)) });
  const lockstep = (...args) => cli([...args, '--json'], { env: { KUBECONFIG: cluster.kubeconfig } });
  const state = folder.file('terraform.tfstate');
  const audit = async () => {
    const { status, json, stdout } = await lockstep('terraform', 'audit', state, '--exit-code');
    expect(stdout).not.toMatch(/api-key|YXBpLWtleS/);
    expect(json().objects).toHaveLength(50);
    const findings = json().objects.filter(({ status }) => status !== 'agrees');
    return { status, findings: Object.fromEntries(findings.map(({ name, fields }) => [name, fields])) };
  };
  const uids = async () => {
    const kinds = `configmaps,secrets,services,deployments,widgets.${namespace}.example.com`;
    const inNamespace = await cluster.kubectl(['get', kinds, '--output=jsonpath={.items[*].metadata.uid}']);
    return [...inNamespace.split(' '), (await cluster.get(`crd/widgets.${namespace}.example.com`)).metadata.uid];
  };

  const credential = await cluster.issueCredential();
  await credential.writeKubeconfig(folder.file('kubeconfig'));
  await folder.write({ 'main.tf': root, 'team/main.tf': team });
  await declare(1);
  const tofu = await openTofu(folder, folder.file('kubeconfig'));
  await tofu('apply', '-auto-approve');
  const created = await uids();
  await cluster.kubectl(['scale', 'deployment/web-0', '--replicas=2']);
  expect(await audit()).toEqual({ status: 0, findings: {} });

  await declare(2);
  await tofu('plan', '-out=saved');
  await credential.revoke();
  await expect(tofu('apply', 'saved')).rejects.toThrow(/Unauthorized|provide credentials/);
  await (await cluster.issueCredential()).writeKubeconfig(folder.file('kubeconfig'));
  // Terraform's own plan notices the dropped key, and neither of the changed values.
  expect((await tofu('plan')).match(/^ {2}# .*/gm)).toEqual([expect.stringContaining('shrunk')]);

  expect(await audit()).toEqual({
    status: 2,
    findings: {
      changed: [{ path: 'data.edition', live: '1', recorded: '2' }],
      shrunk: [{ path: 'data.dropped', live: '0644' }],
      payments: [{ path: 'data.key', live: '(sensitive)', recorded: '(sensitive)' }],
    },
  });

  const out = await Folder.create();
  expect((await lockstep('terraform', 'import', state, '--out', out.path, '--include-secrets')).status).toBe(0);
  const applied = await lockstep('apply', out.path, '--yes');
  const { changes } = applied.json().stacks[0];
  expect(changes.map(({ action, result }) => `${action} ${result}`)).toEqual(times(50, () => 'adopt applied'));
  expect(changes.flatMap(({ name, fields }) => (fields.length > 0 ? name : [])).sort()).toEqual([
    'changed',
    'payments',
    'shrunk',
  ]);
  expect((await cluster.get('deployment/web-0')).spec.replicas).toBe(2);
  expect(await audit()).toEqual({ status: 0, findings: {} });

  await folder.write({ 'main.tf': providers, 'removed.tf': await out.read('removed.tf') });
  expect(await tofu('apply', '-auto-approve')).toContain('0 destroyed, 50 forgotten');
  expect(await uids()).toEqual(created);
  expect(await tofu('plan')).toContain('No changes');
  expect((await lockstep('plan', out.path, '--exit-code')).status).toBe(0);
});
