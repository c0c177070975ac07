import pMap from 'p-map';
import * as z from 'zod';
import type { Click } from '../../ports/forge.ts';
import { keysOfClick } from './clicks.ts';
import { type Client, pageSize } from './client.ts';
import { unless } from './errors.ts';
import { time } from './fields.ts';

const keepMs = 24 * 3600_000;
/** How long a delivery may take to show in the log. */
const lagMs = 5 * 60_000;
const mostPages = 10;

const delivery = z.object({
  // These ids exceed 2^53, and Octokit reads such a number as a bigint.
  id: z.union([z.bigint(), z.int()]).transform(String),
  guid: z.string(),
  delivered_at: time.transform(Date.parse),
  status_code: z.number(),
  event: z.string(),
  action: z.string().nullable(),
});
type LoggedDelivery = z.infer<typeof delivery>;

const withPayload = z.object({ request: z.object({ payload: z.unknown() }) });
const aboutRepository = z.object({ repository: z.object({ id: z.number(), full_name: z.string() }) });

/** GitHub never sends a webhook again by itself, but it keeps a log of the App's deliveries, with their payloads. */
export class DeliveryLog {
  readonly #client: Client;
  /** By the delivery's id. */
  readonly #read = new Map<string, { at: number; clicks: Click[] }>();
  #readUpTo = 0;

  constructor(client: Client) {
    this.#client = client;
  }

  async recentClicks(): Promise<Click[]> {
    const oldest = Date.now() - keepMs;
    const deliveries = await this.#listSince(Math.max(oldest, this.#readUpTo - lagMs));
    const unread = deliveries.filter((each) => isClick(each) && !this.#read.has(each.id));
    const read = async (each: LoggedDelivery) =>
      this.#read.set(each.id, { at: each.delivered_at, clicks: await this.#clicksIn(each) });
    await pMap(unread, read, { concurrency: 4 });
    this.#readUpTo = Math.max(this.#readUpTo, ...deliveries.map(({ delivered_at }) => delivered_at));

    for (const [id, { at }] of this.#read) if (at < oldest) this.#read.delete(id);
    const clicks = [...this.#read.values()].sort((a, b) => a.at - b.at).flatMap(({ clicks }) => clicks);
    // A person can have a delivery sent again, and the later try then counts.
    return [...new Map(clicks.map((click) => [click.id, click])).values()];
  }

  /** GitHub's own filter for failures goes by the status code, which a delivery that got no answer may lack. */
  async #listSince(since: number, cursor?: unknown, pages = 1): Promise<LoggedDelivery[]> {
    const listing = this.#client.page('GET /app/hook/deliveries', { per_page: pageSize, cursor }, z.array(delivery));
    // An App without a webhook has no log.
    const { content = [], next } = (await unless([404], listing)) ?? {};
    const recent = content.filter(({ delivered_at }) => delivered_at >= since).reverse();
    const hasMore = next && recent.length === content.length && pages < mostPages;
    return hasMore ? [...(await this.#listSince(since, next.cursor, pages + 1)), ...recent] : recent;
  }

  async #clicksIn({ id, guid, event, status_code }: LoggedDelivery): Promise<Click[]> {
    const whole = await unless([404], this.#client.call('GET /app/hook/deliveries/{id}', { id }, withPayload));
    const about = aboutRepository.safeParse(whole?.request.payload).data?.repository;
    if (!about) return [];
    const repository = { id: about.id, name: about.full_name };
    const wasDelivered = status_code >= 200 && status_code < 300;
    return keysOfClick(event, whole?.request.payload).map((key) => ({ id: guid, repository, wasDelivered, key }));
  }
}

function isClick({ event, action }: LoggedDelivery): boolean {
  return event.startsWith('check_') && (action === 'rerequested' || action === 'requested_action');
}
