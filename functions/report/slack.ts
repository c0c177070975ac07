import { groupsOf } from '../model/group-by.ts';
import type { Notification, StackEvent, Summary } from '../model/notification.ts';
import { titleOf } from './notification.ts';
import { escapeHtml, few, productName } from './text.ts';

// Slack splits a message of more than 4,000 characters, so a summary details only its most urgent events.
const mostDetailed = 3;
const mostNamed = 15;

/** The body for an incoming webhook. Angle brackets are escaped, so no text can mention anyone or disguise a link. */
export function slackMessage(notification: Notification, deployment?: string): object {
  const heading = `*${productName(deployment)}: ${escapeHtml(notification.title)}*`;
  return { text: [heading, ...linesOf(notification)].join('\n'), unfurl_links: false };
}

function linesOf(notification: Notification): string[] {
  if (notification.event === 'trial') return [];
  if (notification.event === 'summary') return summaryLines(notification);
  return [...details(notification), link(notification)];
}

function summaryLines({ events }: Summary): string[] {
  const lists = groupsOf(events, ({ event }) => event).map(
    (alike) => `• ${titleOf[alike[0].event]}: ${few(alike, mostNamed, ({ stack }) => `\`${stack}\``)}`,
  );
  const urgent = events.filter(({ event }) => event !== 'applied' && event !== 'recovered');
  const detailed = groupsOf(urgent, ({ cause = '' }) => cause)
    .slice(0, mostDetailed)
    .flatMap(([event]) => [
      `*${escapeHtml(event.title)}*`,
      ...details({ ...event, cause: event.cause?.split('\n')[0] }),
    ]);
  return [...lists, ...detailed, few([...new Set(events.map(link))], 5, String)];
}

/** In a code block Slack formats nothing, and only a backtick could end one. */
function details({ cause, nextStep }: StackEvent): string[] {
  return [
    ...(cause ? [`\`\`\`${escapeHtml(cause).replaceAll('`', "'")}\`\`\``] : []),
    ...(nextStep ? [escapeHtml(nextStep)] : []),
  ];
}

function link({ url, repository, commit }: StackEvent): string {
  const number = /\/(?:pull|issues)\/(\d+)$/.exec(url)?.[1];
  return `<${escapeHtml(url)}|${repository}${number ? `#${number}` : `@${commit.slice(0, 7)}`}>`;
}
