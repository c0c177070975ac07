import { type Request, route } from '../route.ts';
import { found, Refusal, timestamp } from '../world.ts';

/** Real ids exceed 2^53, so a client that reads them as numbers asks for the wrong delivery. */
const FIRST_ID = 3_800_000_000_000_000_001n;

/** Newest first. A delivery is logged once its try has ended. */
function logOf({ world, caller: { app } }: Request) {
  if (!app.hookUrl) throw new Refusal(404, 'Not Found');
  return world.webhooks.deliveries
    .map((delivery, index) => ({ ...delivery, guid: delivery.id, id: FIRST_ID + BigInt(index) }))
    .filter((delivery) => delivery.app === app && !['pending', 'held'].includes(delivery.status))
    .reverse();
}

const deliveryJson = ({ id, guid, at, event, status, payload }) => ({
  id,
  guid,
  event,
  action: payload.action ?? null,
  delivered_at: timestamp(at),
  status_code: Number(status) || 0,
  repository_id: payload.repository?.id ?? null,
});

export const deliveryRoutes = [
  route('GET /app/hook/deliveries', 'jwt', (request) => {
    const { world, url, query } = request;
    const size = Math.min(Number(query.per_page ?? 30), world.limits.pageSize);
    const rest = logOf(request).filter(({ id }) => !query.cursor || id <= BigInt(query.cursor.slice('v1_'.length)));
    const next = new URL(url);
    next.searchParams.set('cursor', `v1_${rest[size]?.id}`);
    return {
      json: rest.slice(0, size).map(deliveryJson),
      headers: rest[size] ? { link: `<${next}>; rel="next"` } : {},
    };
  }),

  route('GET /app/hook/deliveries/{delivery_id}', 'jwt', (request) => {
    const delivery = found(logOf(request).find(({ id }) => String(id) === request.params.delivery_id));
    return { json: { ...deliveryJson(delivery), request: { headers: {}, payload: delivery.payload } } };
  }),
];
