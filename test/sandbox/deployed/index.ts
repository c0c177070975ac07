import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { deployment, deploymentOutput } from '../../../functions/config/settings.ts';
import type { Cluster } from '../cluster.ts';
import { listen } from '../loopback.ts';
import { assemble } from '../processes.ts';
import { startEks } from './eks.ts';
import { startGateway } from './gateway.ts';
import { type Access, isAllowed } from './iam.ts';
import { createResources, type Endpoints } from './resources.ts';
import { type Runtime, startRuntime } from './runtime.ts';
import type { Template } from './template.ts';

const names = ['webhook', 'plan', 'apply', 'render', 'sweep'];

/** Runs a template as AWS would. Which function a URL, a queue or a schedule reaches is read from the template too. */
export function deploy(template: Template, endpoints: Endpoints, cluster: Cluster) {
  return assemble(async (own) => {
    const [problems, log]: string[][] = [[], []];
    await createResources(template, endpoints);
    const eks = await own(startEks(cluster, problems));

    const functions = new Map<
      string,
      { name: string; url: string; runtime: Runtime; sqs: SQSClient; accesses: Access[]; hidden: Map<string, number> }
    >();
    const byReference = (reference: unknown) => functions.get(template.resolve(reference).split(':').at(-1));
    const invoke = (reference: unknown, event: unknown) => byReference(reference).runtime.invoke(event);
    for (const name of names) {
      const { url, accesses, hidden } = await own(startGateway({ endpoints, eks, invoke, problems }));
      const runtime = await own(startRuntime(template, name, url, log));
      // Lambda polls a queue with the function's own role.
      const sqs = new SQSClient({ endpoint: url, useQueueUrlAsEndpoint: false });
      functions.set(template.lambda(name).id, { name, url, runtime, sqs, accesses, hidden });
    }

    const [functionUrl] = template.all('AWS::Lambda::Url');
    const front = createServer(async (request, response) => {
      const event = {
        headers: request.headers,
        body: (await buffer(request)).toString('base64'),
        isBase64Encoded: true,
      };
      const answer = await invoke(functionUrl.Properties.TargetFunctionArn, event).catch((error) => {
        problems.push(String(error));
        return { statusCode: 502 };
      });
      response.writeHead(answer.statusCode, answer.headers).end(answer.body);
    });
    const { host } = await own(listen(front));
    template.created(functionUrl.id, { Ref: functionUrl.id, FunctionUrl: `http://${host}/` });

    /** Hands one batch to its function, and says whether there was one. A function's error is thrown. */
    async function poll({ EventSourceArn, FunctionName, BatchSize }): Promise<boolean> {
      const { name, sqs, runtime, hidden } = byReference(FunctionName);
      const QueueUrl = template.resolve({ Ref: EventSourceArn['Fn::GetAtt'][0] });
      const { Messages = [] } = await sqs.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: BatchSize, AttributeNames: ['All'] }),
      );
      if (Messages.length === 0) return false;
      await runtime.invoke({
        Records: Messages.map((each) => ({
          body: each.Body,
          receiptHandle: each.ReceiptHandle,
          attributes: each.Attributes,
        })),
      });
      for (const { ReceiptHandle } of Messages) {
        // Any invocation may be the retry of a throttled one, with next to nothing left of the queue's own timeout.
        if (!(hidden.get(ReceiptHandle) > template.lambda(name).Properties.Timeout))
          problems.push(`${name} ran a job that SQS could have handed to another worker meanwhile.`);
        await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
      }
      return true;
    }

    const judged = new Set<string>();
    return {
      output: deployment.parse(JSON.parse(template.resolve(template.json.Outputs[deploymentOutput].Value))),
      log,
      eks,
      invoke,
      runtimeOf: (name: string) => functions.get(template.lambda(name).id).runtime,
      /** AWS as that function sees it. */
      endpointOf: (name: string) => functions.get(template.lambda(name).id).url,

      /** Resolves when no queue has a message to hand out. */
      async drain() {
        const mappings = template.all('AWS::Lambda::EventSourceMapping');
        while ((await Promise.all(mappings.map(({ Properties }) => poll(Properties)))).includes(true));
      },

      async tick() {
        const [rule] = template.all('AWS::Events::Rule');
        await invoke(rule.Properties.Targets[0].Arn, { source: 'aws.events', 'detail-type': 'Scheduled Event' });
      },

      /** Every call so far, as "function action resource". */
      calls: () =>
        [...functions.values()].flatMap(({ name, accesses }) =>
          accesses.map(({ action, resource }) => `${name} ${action} ${resource}`),
        ),

      /** Since last asked: the calls that the template's policies deny, and all else that AWS would not have taken. */
      async violations(): Promise<string[]> {
        const denied = [];
        for (const call of this.calls()) {
          if (judged.has(call)) continue;
          judged.add(call);
          const [name, action, resource] = call.split(' ');
          if (!(await isAllowed(template, name, { action, resource }))) denied.push(`Denied: ${call}`);
        }
        return [...problems.splice(0), ...denied];
      },
    };
  });
}
