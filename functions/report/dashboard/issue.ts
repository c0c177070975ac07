import { page, share } from '../markdown/fit.ts';
import { code, command, marker } from '../markdown/syntax.ts';
import { productName } from '../text.ts';
import { attentionSection } from './attention.ts';
import { stacksSection } from './tables.ts';
import type { DashboardView } from './view.ts';

interface DashboardInput extends DashboardView {
  deployment?: string;
  /** The `lockstep status` command line that lists every stack. */
  statusCommand: string;
}

/** What the issue's body starts with. */
export function dashboardMarker(deployment?: string): string {
  return marker('dashboard', [deployment]);
}

const footer = `<sub>Lockstep keeps this issue up to date. Images in bold differ between an application's environments. Commands work here: comment ${command('help')}. To end this issue, remove ${code('dashboard: true')} from ${code('lockstep.yaml')}.</sub>`;

/** `named` holds the statuses and the held changes that the body shows one by one. Only those can be approved on it. */
export function dashboardIssue(input: DashboardInput) {
  const ownMarker = dashboardMarker(input.deployment);
  const attention = attentionSection(input);
  const body = share([
    ownMarker,
    // However much is wrong, half of the room is left for what runs where.
    { section: (room) => attention(Math.min(room, 32_000)), rank: 0, floor: 0 },
    { section: stacksSection(input.stacks), rank: 1, floor: 16_000 },
    footer,
  ]);
  const { text, named } = page(body, input.statusCommand);
  return { marker: ownMarker, title: `${productName(input.deployment)}: Dashboard`, body: text, named: new Set(named) };
}
