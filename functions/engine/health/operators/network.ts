// The Gateway API, Istio, certificates, secrets and policies.
import type { HealthRule } from '../../../config/health.ts';
import { forKinds, is, isFresh, onlyData, reasonIs, whenReady } from './expressions.ts';

const gatewayApi = 'gateway.networking.k8s.io/v1';

const isUnmet = `c.type in ['Accepted', 'ResolvedRefs', 'Programmed'] && c.status != 'True'`;

// A missing backend, certificate or listener may yet arrive. These reasons need a change of the object itself.
const isRefused = `c.type == 'Accepted' && c.status == 'False'
  && ${reasonIs('UnsupportedValue', 'IncompatibleFilters', 'Invalid', 'UnsupportedAddress')}`;

/** Each parent reports by itself. One that the spec no longer names may leave its old entry behind. */
function byParents(parents: string) {
  const any = (test: string) => `status.${parents}.exists(p, p.conditions.exists(c, ${isFresh} && ${test}))`;
  return { failed: any(isRefused), current: `${any("c.type == 'Accepted'")} && !${any(isUnmet)}` };
}

const isOfParent = "p.parentRef.name == r.name && p.parentRef.?sectionName.orValue('') == r.?sectionName.orValue('')";

/** A parent that has no entry at all may belong to a controller that does not run here. */
const awaitsParent = `spec.?parentRefs.orValue([]).exists(r, status.parents.exists(p, ${isOfParent})
  && !status.parents.exists(p, ${isOfParent} && p.conditions.exists(c, ${isFresh})))`;

export const networkRules: HealthRule[] = [
  { apiVersion: gatewayApi, kind: '*Route', inProgress: awaitsParent, ...byParents('parents') },
  { apiVersion: gatewayApi, kind: 'BackendTLSPolicy', ...byParents('ancestors') },
  {
    apiVersion: gatewayApi,
    kind: 'Gateway',
    failed: `status.conditions.exists(c, ${isFresh} && ${isRefused})`,
    current: `(${is('Programmed')} || ${is('Ready')}) && !status.conditions.exists(c, ${isUnmet})
      && !status.?listeners.orValue([]).exists(l, l.conditions.exists(c, ${isUnmet}))`,
  },
  { apiVersion: gatewayApi, kind: 'GatewayClass', current: is('Accepted') },
  { apiVersion: gatewayApi, kind: 'ReferenceGrant', ...onlyData },

  {
    apiVersion: 'install.istio.io/v1alpha1',
    kind: 'IstioOperator',
    failed: "status.status == 'ERROR'",
    suspended: "status.status == 'ACTION_REQUIRED'",
    current: "status.status == 'HEALTHY'",
  },

  ...['networking', 'security', 'telemetry'].map((group) => ({ apiVersion: `${group}.istio.io/v1`, ...onlyData })),

  // While a certificate is issued again, Ready is about the old one. A failed issuance is retried only after an hour.
  {
    apiVersion: 'cert-manager.io/v1',
    kind: 'Certificate',
    inProgress: is('Issuing'),
    failed: `!${is('Ready')} && ${is('Issuing', 'False', reasonIs('Failed'))}`,
    ...whenReady,
  },
  {
    apiVersion: 'cert-manager.io/v1',
    kind: 'CertificateRequest',
    failed: `${is('Denied')} || ${is('InvalidRequest')} || ${is('Ready', 'False', reasonIs('Failed'))}`,
    ...whenReady,
  },
  ...forKinds('cert-manager.io/v1', 'Issuer ClusterIssuer', whenReady),
  { apiVersion: 'trust.cert-manager.io/v1alpha1', kind: 'Bundle', current: is('Synced') },

  // Older versions append a condition for each state of a ClusterExternalSecret, and clear none.
  {
    apiVersion: 'external-secrets.io/v1',
    kind: 'ClusterExternalSecret',
    current: `${is('Ready')} && size(status.?failedNamespaces.orValue([])) == 0`,
  },
  ...forKinds('external-secrets.io/v1', 'ExternalSecret *SecretStore *PushSecret', whenReady),
  { apiVersion: 'generators.external-secrets.io/v1alpha1', ...onlyData },

  {
    apiVersion: 'bitnami.com/v1alpha1',
    kind: 'SealedSecret',
    failed: is('Synced', 'False', "c.?message.orValue('').contains('no key could decrypt')"),
    current: is('Synced'),
  },

  ...forKinds('kyverno.io/v1', 'Policy ClusterPolicy', { current: `${is('Ready')} || status.?ready.orValue(false)` }),
  { apiVersion: 'kyverno.io/v2', kind: 'PolicyException', ...onlyData },

  // Version 21 and older write a condition's status as a boolean.
  {
    apiVersion: 'k8s.keycloak.org/v2alpha1',
    kind: 'Keycloak',
    current: `status.conditions.exists(c, c.type == 'Ready' && string(c.status) in ['True', 'true'] && ${isFresh})
      && !${is('HasErrors')} && !${is('RollingUpdate')}`,
  },
  { apiVersion: 'k8s.keycloak.org/v2alpha1', kind: 'KeycloakRealmImport', current: is('Done') },
];
