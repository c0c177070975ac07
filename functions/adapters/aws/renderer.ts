import { randomUUID } from 'node:crypto';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import pLimit from 'p-limit';
import { timings } from '../../config/timings.ts';
import { InputError, TransientError } from '../../model/errors.ts';
import type { Renderer } from '../../ports/renderer.ts';
import { awsFailure, s3Addressing, timeouts } from './client.ts';
import { newKey, pack, payload, type RenderEvent, renderResult, type SpillLocation, unpack } from './payloads.ts';

interface Options {
  functionName: string;
  /** Holds what is too large for an invocation, under renders/, until a lifecycle rule removes it. */
  bucket: string;
  /** Each call under way counts against the account's concurrency. */
  atOnce: number;
}

/** Renders in a function of its own, so that a repository's files never run beside a credential. */
export function lambdaRenderer({ functionName, bucket, atOnce }: Options): Renderer {
  const lambda = new LambdaClient(timeouts(timings.render + 10_000));
  const s3 = new S3Client({
    ...s3Addressing(),
    // Otherwise a presigned URL carries the checksum of an empty body.
    requestChecksumCalculation: 'WHEN_REQUIRED',
  });

  // Signing makes no call, so there is always a place to spill to, in case the answer turns out to be large.
  async function newSpillLocation(): Promise<SpillLocation> {
    const object = { Bucket: bucket, Key: `renders/${randomUUID()}` };
    const life = { expiresIn: timings.job / 1000 };
    return {
      put: await getSignedUrl(s3, new PutObjectCommand(object), life),
      get: await getSignedUrl(s3, new GetObjectCommand(object), life),
      key: newKey(),
    };
  }

  async function invoke(event: RenderEvent) {
    const command = new InvokeCommand({ FunctionName: functionName, Payload: JSON.stringify(event) });
    const { FunctionError, Payload } = await lambda.send(command).catch((error) => {
      throw awsFailure(`call the function ${functionName}`, 'lambda:InvokeFunction', error);
    });
    if (FunctionError || !Payload) {
      throw new TransientError(
        `The function ${functionName} crashed or ran out of time or memory. Its log says which.`,
      );
    }
    return payload.parse(JSON.parse(Payload.transformToString()));
  }

  const inTurn = pLimit(atOnce);
  return (request) =>
    inTurn(async () => {
      const spill = await newSpillLocation();
      const answer = await invoke({ spill, request: await pack(request, spill) });
      const result = renderResult.parse(await unpack(answer, spill));
      if ('problems' in result) throw new InputError(result.problems);
      if ('failure' in result) throw new TransientError(result.failure);
      return result;
    });
}
