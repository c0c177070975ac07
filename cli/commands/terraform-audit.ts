import { systemClock } from '../../functions/adapters/local/clock.ts';
import { currentContextIn } from '../../functions/adapters/local/kubeconfig.ts';
import { Cluster } from '../../functions/kubernetes/cluster.ts';
import { InputError } from '../../functions/model/errors.ts';
import { matchesWildcard } from '../../functions/model/field-pattern.ts';
import { nameOf } from '../../functions/model/object.ts';
import { jsonText } from '../../functions/report/json.ts';
import { pathText } from '../../functions/report/summary.ts';
import { fieldLines, indent, type Line, linesText, titled } from '../../functions/report/terminal.ts';
import { count, number } from '../../functions/report/text.ts';
import { currentContext } from '../../functions/stacks/choose.ts';
import { kubeconfigClusters } from '../../functions/wiring/local.ts';
import type { StateAudit } from '../onboarding/terraform/audit.ts';
import { type AuditResult, audit } from '../onboarding/terraform/audit.ts';
import { type Inventory, type Remark, takeInventory, unusedDocuments } from '../onboarding/terraform/inventory.ts';
import { remarkLines } from '../onboarding/terraform/remarks.ts';
import { readState } from '../onboarding/terraform/state-file.ts';
import { type Output, print, progressLog, styleOf } from '../terminal.ts';

interface Options extends Output {
  kubeconfig?: string;
  context?: string;
  provider?: string;
  exitCode?: boolean;
}

type Report = StateAudit & { cluster: string; notChecked: Remark[] };

export async function terraformAudit(source: string, options: Options): Promise<number> {
  const { kubeconfig: file, context } = options;
  const { entries, unreadable, others } = ofOneCluster(takeInventory(await readState(source)), options.provider);
  const name = context ?? (await currentContextIn(file)) ?? currentContext;
  const cluster = new Cluster({
    name,
    connection: kubeconfigClusters(file).connect({ cluster: context ?? currentContext }),
    clock: systemClock,
    log: progressLog,
  });
  const found = await audit(cluster, entries).finally(() => cluster.close());

  const deposed = entries.flatMap(({ address, deposed }) =>
    deposed ? { address, message: 'A deposed object, which Terraform has replaced and has yet to destroy.' } : [],
  );
  const unused = entries.flatMap(({ address, hasUnusedDocuments }) =>
    hasUnusedDocuments ? { address, message: unusedDocuments } : [],
  );
  const errors = [...unreadable.map(({ address, message }) => ({ address, message })), ...found.errors];
  const report = { cluster: name, ...found, notChecked: [...deposed, ...unused, ...others], errors };
  print(options.json ? auditJson(report) : linesText(paragraphsOf(report), styleOf()));
  if (errors.length > 0) return 1;
  const hasFindings = found.duplicates.length > 0 || found.objects.some(({ status }) => status !== 'agrees');
  return options.exitCode && hasFindings ? 2 : 0;
}

/** Against the wrong cluster, every object would seem to be gone. */
function ofOneCluster({ entries, unreadable, others }: Inventory, pattern: string | undefined): Inventory {
  const isChosen = ({ provider }: { provider: string }) => matchesWildcard(pattern ?? '*', provider);
  const all = [...entries, ...unreadable];
  const names = [...new Set(all.map(({ provider }) => provider))];
  if (pattern === undefined && names.length > 1) {
    throw new InputError(
      `The state has several provider configurations, which may be several clusters: ${names.join(', ')}. Choose one with --provider, or all with --provider '*'.`,
    );
  }
  if (pattern !== undefined && !all.some(isChosen))
    throw new InputError(`No provider configuration matches ${pattern}. There are: ${names.join(', ') || 'none'}.`);
  return { entries: entries.filter(isChosen), unreadable: unreadable.filter(isChosen), others };
}

function auditJson(report: Report): string {
  const objects = report.objects.map((object) => ({
    ...object,
    fields: object.fields.map(({ path, before, after }) => ({ path: pathText(path), live: before, recorded: after })),
  }));
  return jsonText({ ...report, objects });
}

function paragraphsOf({ cluster, objects, duplicates, notChecked, errors }: Report): Line[][] {
  const having = (wanted: AuditResult['status']) => objects.filter(({ status }) => status === wanted);
  const [differing, gone] = [having('differs'), having('gone')];
  const objectLines = (object: AuditResult): Line[] => [
    ['yellow', `${nameOf(object)} at ${object.address}`],
    ...[...object.notes.map((note): Line => ['plain', note]), ...fieldLines(object.fields)].map(indent),
  ];
  const claimLines = duplicates.flatMap((object): Line[] => [
    ['yellow', nameOf(object)],
    ...object.addresses.map((address) => indent(['plain', address])),
  ]);
  const findings = [
    differing.length > 0 && count(differing.length, 'differs', 'differ'),
    gone.length > 0 && `${number(gone.length)} gone`,
    duplicates.length > 0 && `${number(duplicates.length)} claimed more than once`,
    errors.length > 0 && `${number(errors.length)} could not be compared`,
  ].filter(Boolean);
  const tally = [count(having('agrees').length, 'agrees', 'agree'), ...findings].join(', ');
  const verdict =
    objects.length + errors.length > 0
      ? `Manifests in the state, against ${cluster}: ${tally}.`
      : 'The state holds no manifests.';
  return [
    titled('Not checked', remarkLines(notChecked, 'dim')),
    titled('The cluster (-) does not hold what the state records (+)', differing.flatMap(objectLines)),
    titled('Gone from the cluster', gone.flatMap(objectLines)),
    titled('Claimed more than once, so destroying one address deletes it for all', claimLines),
    titled('Errors', remarkLines(errors, 'red')),
    [[errors.length > 0 ? 'red' : findings.length > 0 ? 'bold' : 'green', verdict]],
  ];
}
