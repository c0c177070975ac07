import {
  type AttributeValue,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
} from '@aws-sdk/client-dynamodb';
import * as z from 'zod';
import { TransientError } from '../../model/errors.ts';
import type { LeaseRecord, Leases } from '../../ports/leases.ts';
import { awsFailure, isAwsError, timeouts } from './client.ts';

const text = z.object({ S: z.string() }).transform(({ S }) => S);
const number = z.object({ N: z.string() }).transform(({ N }) => Number(N));
const leaseItem = z.object({ holderId: text, holderName: text, expiresAt: number }).optional();

const isOurs = 'holderId = :holder';
const isFree = 'attribute_not_exists(id) OR expiresAt < :expiredBefore';
const daySeconds = 86_400;

/** The table's partition key is the string `id`. Its TTL attribute, `ttl`, only tidies. */
export function dynamoLeases(table: string): Leases {
  const client = new DynamoDBClient(timeouts(5000));
  const lease = (key: string) => `the lease ${key} in the DynamoDB table ${table}`;
  const permissions = 'dynamodb:GetItem, dynamodb:PutItem and dynamodb:DeleteItem';

  async function conditionHeld(action: string, write: Promise<unknown>): Promise<boolean> {
    try {
      await write;
      return true;
    } catch (error) {
      if (isAwsError(error, 'ConditionalCheckFailedException')) return false;
      throw awsFailure(action, permissions, error);
    }
  }

  const put = (key: string, record: LeaseRecord, condition: string, values: Record<string, AttributeValue> = {}) =>
    client.send(
      new PutItemCommand({
        TableName: table,
        Item: {
          id: { S: key },
          holderId: { S: record.holderId },
          holderName: { S: record.holderName },
          expiresAt: { N: String(record.expiresAt) },
          ttl: { N: String(Math.ceil(record.expiresAt / 1000) + daySeconds) },
        },
        ConditionExpression: condition,
        ExpressionAttributeValues: { ':holder': { S: record.holderId }, ...values },
      }),
    );

  return {
    take(key, record, expiredBefore) {
      const values = { ':expiredBefore': { N: String(expiredBefore) } };
      return conditionHeld(`take ${lease(key)}`, put(key, record, `${isFree} OR ${isOurs}`, values));
    },

    renew: (key, record) => conditionHeld(`renew ${lease(key)}`, put(key, record, isOurs)),

    async release(key, holderId) {
      const command = new DeleteItemCommand({
        TableName: table,
        Key: { id: { S: key } },
        ConditionExpression: isOurs,
        ExpressionAttributeValues: { ':holder': { S: holderId } },
      });
      await conditionHeld(`release ${lease(key)}`, client.send(command));
    },

    async read(key) {
      const command = new GetItemCommand({ TableName: table, Key: { id: { S: key } }, ConsistentRead: true });
      const { Item } = await client.send(command).catch((error) => {
        throw awsFailure(`read ${lease(key)}`, permissions, error);
      });
      const parsed = leaseItem.safeParse(Item);
      if (!parsed.success)
        throw new TransientError(`Something other than Lockstep wrote ${lease(key)}. Delete that item.`);
      return parsed.data;
    },
  };
}
