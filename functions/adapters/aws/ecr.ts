import { ECRClient, GetAuthorizationTokenCommand } from '@aws-sdk/client-ecr';
import { awsFailure, timeouts } from './client.ts';

/** An Authorization header for every registry of the region that the AWS identity in use may read. */
export async function ecrAuthorization(region: string): Promise<string> {
  try {
    const { authorizationData } = await new ECRClient({ ...timeouts(), region }).send(
      new GetAuthorizationTokenCommand(),
    );
    const token = authorizationData?.[0]?.authorizationToken;
    if (!token) throw new Error('The answer has no token');
    return `Basic ${token}`;
  } catch (error) {
    throw awsFailure(`sign in to ECR in ${region}`, 'ecr:GetAuthorizationToken', error);
  }
}
