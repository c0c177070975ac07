import { DeleteObjectCommand, GetObjectCommand, PutObjectCommand, paginateListObjectsV2 } from '@aws-sdk/client-s3';
import type { Blobs } from '../../ports/blobs.ts';
import { s3Client } from './bucket.ts';
import { awsFailure, isAwsError } from './client.ts';

const tryMs = 20_000;

/** A blob that `expires` gets the tag expires=true, for a lifecycle rule to find. */
export function s3Blobs(bucket: string): Blobs {
  const client = s3Client(tryMs);
  const url = (key: string) => `s3://${bucket}/${key}`;
  // The SDK's own timeout ends with the headers, and would let a body stall forever.
  const wholeRead = () => ({ abortSignal: AbortSignal.timeout(4 * tryMs) });

  return {
    async get(key) {
      try {
        const { Body, ETag } = await client.send(new GetObjectCommand({ Bucket: bucket, Key: key }), wholeRead());
        if (!Body) throw new Error('The answer has no body');
        return { text: await Body.transformToString(), tag: required(ETag) };
      } catch (error) {
        if (isAwsError(error, 'NoSuchKey')) return undefined;
        throw awsFailure(`read ${url(key)}`, 's3:GetObject and s3:ListBucket', error);
      }
    },

    async put(key, text, { ifTag, expires } = {}) {
      const command = new PutObjectCommand({
        Bucket: bucket,
        Key: key,
        Body: Buffer.from(text),
        IfMatch: ifTag ?? undefined,
        IfNoneMatch: ifTag === null ? '*' : undefined,
        Tagging: expires ? 'expires=true' : undefined,
      });
      try {
        return required((await client.send(command)).ETag);
      } catch (error) {
        const lost = isAwsError(error, 'PreconditionFailed', 'ConditionalRequestConflict', 'NoSuchKey');
        if (lost && ifTag !== undefined) return undefined;
        throw awsFailure(`write ${url(key)}`, 's3:PutObject, s3:PutObjectTagging and s3:GetObject', error);
      }
    },

    async delete(key, { ifTag } = {}) {
      try {
        await client.send(new DeleteObjectCommand({ Bucket: bucket, Key: key, IfMatch: ifTag }));
      } catch (error) {
        if (ifTag && isAwsError(error, 'PreconditionFailed', 'NoSuchKey')) return;
        throw awsFailure(`delete ${url(key)}`, 's3:DeleteObject', error);
      }
    },

    async list(prefix) {
      const keys: string[] = [];
      try {
        for await (const page of paginateListObjectsV2({ client }, { Bucket: bucket, Prefix: prefix }, wholeRead())) {
          keys.push(...(page.Contents ?? []).flatMap(({ Key }) => Key ?? []));
        }
      } catch (error) {
        throw awsFailure(`list ${url(prefix)}`, 's3:ListBucket', error);
      }
      return keys.sort();
    },
  };
}

/** An undefined tag would read as a failed condition, or make the next write unconditional. */
function required(tag: string | undefined): string {
  if (!tag) throw new Error('The answer has no ETag');
  return tag;
}
