import type { LambdaFunctionURLEvent, LambdaFunctionURLResult } from 'aws-lambda';
import { receiveWebhook } from '../controller/runtime/webhook.ts';
import { webhookServices } from '../wiring/lambda-webhook.ts';

const services = webhookServices();

export async function handler(event: LambdaFunctionURLEvent): Promise<LambdaFunctionURLResult> {
  const body = Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8').toString();
  const { status, text } = await receiveWebhook(services, { headers: event.headers, body });
  return { statusCode: status, headers: { 'content-type': 'text/plain' }, body: `${text}\n` };
}
