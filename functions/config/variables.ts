import * as z from 'zod';

// The environment variables that the stack gives each function. The stack is typed by these same schemas.

const text = z.string().min(1);

const common = z.object({
  LOCKSTEP_CONFIG: text,
  /** The dimension of every metric. */
  LOCKSTEP_STACK: text,
  LOCKSTEP_PLAN_QUEUE: text,
  LOCKSTEP_APPLY_QUEUE: text,
});
export type CommonVariables = z.infer<typeof common>;

const sweep = common.extend({ LOCKSTEP_APP_SECRET: text, LOCKSTEP_BUCKET: text, LOCKSTEP_TABLE: text });
const worker = sweep.extend({
  LOCKSTEP_RENDER_FUNCTION: text,
  LOCKSTEP_RENDERS_AT_ONCE: text.transform(Number).pipe(z.int().min(1)),
});

export const variables = {
  webhook: common.extend({ LOCKSTEP_WEBHOOK_SECRET: text }),
  plan: worker,
  apply: worker,
  render: z.object({ LOCKSTEP_KUBECTL: text, LOCKSTEP_HELM: text }),
  sweep,
};
export type FunctionName = keyof typeof variables;
export type Variables<Name extends FunctionName> = z.input<(typeof variables)[Name]>;

/** A placeholder in the configuration file for a text that is known only at deployment. The variable holds the text. */
export const deferred = z.strictObject({ $variable: z.string() });
