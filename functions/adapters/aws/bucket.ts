import { GetBucketVersioningCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import { awsFailure, s3Addressing, timeouts } from './client.ts';

export function s3Client(requestTimeout?: number): S3Client {
  return new S3Client({ ...timeouts(requestTimeout), followRegionRedirects: true, ...s3Addressing() });
}

/** The prefixes one level down, without listing all that is in them. */
export async function foldersIn(bucket: string, prefix: string): Promise<string[]> {
  const folders: string[] = [];
  try {
    const pages = paginateListObjectsV2({ client: s3Client() }, { Bucket: bucket, Prefix: prefix, Delimiter: '/' });
    for await (const page of pages) folders.push(...(page.CommonPrefixes ?? []).flatMap(({ Prefix }) => Prefix ?? []));
  } catch (error) {
    throw awsFailure(`list s3://${bucket}/${prefix}`, 's3:ListBucket', error);
  }
  return folders;
}

export async function isVersioned(bucket: string): Promise<boolean> {
  const command = new GetBucketVersioningCommand({ Bucket: bucket });
  const { Status } = await s3Client()
    .send(command)
    .catch((error) => {
      throw awsFailure(`look at the bucket ${bucket}`, 's3:GetBucketVersioning', error);
    });
  return Status === 'Enabled';
}
