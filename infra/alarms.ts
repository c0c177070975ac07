import { Duration, Stack } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  type CfnAlarm,
  ComparisonOperator,
  MathExpression,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import type { Data } from './data.ts';
import type { Functions } from './functions.ts';

const period = Duration.minutes(5);

export function createAlarms(scope: Construct, functions: Functions, data: Data, topicArn: string | undefined): void {
  function alarm(id: string, alarmDescription: string, props: Pick<AlarmProps, 'metric'> & Partial<AlarmProps>) {
    const created = new Alarm(scope, id, {
      alarmDescription,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...props,
    });
    if (topicArn) {
      const action = { bind: () => ({ alarmActionArn: topicArn }) };
      created.addAlarmAction(action);
      created.addOkAction(action);
    }
    return created.node.defaultChild as CfnAlarm;
  }
  const dimensionsMap = { Deployment: Stack.of(scope).stackName };
  const own = (metricName: string, statistic: string) =>
    new Metric({ namespace: 'Lockstep', metricName, dimensionsMap, statistic, period });
  const total = <Part>(parts: Record<string, Part>, metricOf: (part: Part) => Metric) => {
    const usingMetrics = Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, metricOf(part)]));
    return new MathExpression({ expression: `SUM([${Object.keys(parts).join(', ')}])`, usingMetrics, period });
  };

  alarm('DeadLetters', 'A job failed on every delivery. Read the log, fix the cause, and redrive the queue.', {
    metric: total(data.deadLetterQueues, (queue) => queue.metricApproximateNumberOfMessagesVisible()),
  });
  alarm('Errors', 'A function crashed, or ran out of time or memory. Read the log.', {
    metric: total(functions, (lambda) => lambda.metricErrors()),
  });
  alarm('Throttles', "Lambda refused to start a function. Raise the account's quota, or lower `concurrency`.", {
    metric: total(functions, (lambda) => lambda.metricThrottles()),
  });
  alarm('Failures', 'Jobs, resyncs or webhooks keep failing. Run `lockstep doctor`.', {
    metric: own('Failures', 'Sum').with({ period: Duration.minutes(15) }),
    threshold: 3,
  });
  alarm('StuckStacks', 'A stack stays behind, unhealthy or held. Run `lockstep status`.', {
    metric: own('StuckStacks', 'Minimum'),
  });
  // Every resync that reaches its end reports this metric, even as zero.
  const stopped = 'No resync has finished for 15 minutes, so nothing is retried. Check its schedule and log.';
  const sweepStopped = alarm('SweepStopped', stopped, {
    metric: own('StuckStacks', 'SampleCount'),
    comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
    evaluationPeriods: 3,
    treatMissingData: TreatMissingData.BREACHING,
  });
  // A new alarm would count the time before the first deploy as missed resyncs.
  sweepStopped.warmUpConfiguration = { warmUpPeriodDurationInMinutes: 30 };
}
