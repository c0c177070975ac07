import type { Stack } from '../../config/stacks.ts';
import { describeProblem, InputError, type Problem } from '../../model/errors.ts';
import { Offline } from '../remote/fetcher.ts';
import type { Tools, UncheckedRendering } from '../rendering.ts';
import type { Tree } from '../tree.ts';
import type { Answers } from './answers.ts';
import { type Disguise, EncryptedValues, placeholder, type Unseal } from './encrypted-values.ts';
import { Refused, refusesValues } from './refusal.ts';
import type { Release } from './release.ts';
import { finderOf } from './secret-values.ts';
import type { Render } from './trials.ts';
import { maskShapedFields } from './value-masks.ts';

// A chart can encode, cut or hash a value. So it is rendered again with stand-ins, and whatever differs is masked.

type RenderUnsealed = (unseal: Unseal, answers?: Answers) => Promise<UncheckedRendering>;
type Outcome = UncheckedRendering | InputError;

const standIn: Disguise = (value, index) => {
  if (typeof value === 'string') return placeholder('standin', index);
  return typeof value === 'boolean' ? value : typeof value === 'bigint' ? 1 : value + 1;
};

/** For a chart that checks a value's length or form: each letter and digit becomes another. */
const lookalike: Disguise = (value, index) => {
  const next = (sign: string) => ({ z: 'a', Z: 'A', 9: '1' })[sign] ?? String.fromCharCode(sign.charCodeAt(0) + 1);
  const shifted = typeof value === 'string' ? value.replace(/[a-z\d]/gi, next) : value;
  return shifted === value ? standIn(value, index) : shifted;
};

const opposite: Disguise = (value) => (typeof value === 'boolean' ? !value : value);

/** Lets `render` use values files that SOPS has encrypted. */
export async function decrypting(
  render: RenderUnsealed,
  { releases, tree, stack }: { releases: Release[]; tree: Tree; stack: Stack },
  { keyring }: Pick<Tools, 'keyring'>,
): Promise<Render> {
  const values = await EncryptedValues.open(releases, tree, keyring);
  if (!values) return (answers) => render((release) => release, answers);
  if (stack.substitute || stack.substituteFrom) refuseVariables(values);
  const files = values.files.join(', ');
  const quotesSecret = finderOf(values.secrets.flatMap(({ value }) => (typeof value === 'string' ? value : [])));

  return async (answers) => {
    const attempt = (unseal: Unseal): Promise<Outcome> =>
      render(unseal, answers).catch((error) => (error instanceof InputError ? error : Promise.reject(error)));
    const real = await attempt(values.unseal(keyring ? undefined : (value) => value));
    if (real instanceof Refused && keyring) throw real;
    if (!keyring && problemsIn(real).length > 0) checkIsOwnFault(real, await attempt(values.leaveOut()), files);

    let twin = await attempt(values.unseal(standIn));
    const known = new Set(problemsIn(twin).map(describeProblem));
    // An error that the stand-ins cause too does not depend on a secret, so it can be shown.
    const errors = problemsIn(real).map((problem) =>
      !keyring || known.has(describeProblem(problem)) ? problem : { ...problem, message: mayQuoteSecret(files) },
    );
    if (real instanceof InputError) throw new InputError(errors);

    if (twin instanceof InputError) twin = await attempt(values.unseal(lookalike));
    if (twin instanceof InputError) twin = await attempt(values.leaveOut());
    const hasBooleans = values.secrets.some(({ value }) => typeof value === 'boolean');
    const flipped = hasBooleans ? await attempt(values.unseal(opposite)) : undefined;
    maskShapedFields(real.manifests, { disguised: manifestsIn(twin), flipped: manifestsIn(flipped) }, values);
    const warnings =
      twin instanceof InputError ? [allMasked(files)] : twin.warnings.filter((each) => real.warnings.includes(each));
    return { ...real, errors, quotesSecret, warnings: [...warnings, ...(keyring ? [] : values.files.map(unopened))] };
  };
}

function problemsIn(outcome: Outcome): Problem[] {
  return outcome instanceof InputError ? outcome.problems : outcome.errors;
}

function manifestsIn(outcome: Outcome | undefined): UncheckedRendering['manifests'] {
  return outcome && 'manifests' in outcome ? outcome.manifests : [];
}

/** Without a key, an error counts only if it remains without the encrypted files, and is not the chart's own check. */
function checkIsOwnFault(withPlaceholders: Outcome, without: Outcome, files: string): void {
  const lasting = new Set(
    problemsIn(without)
      .filter(({ message }) => !message.includes(refusesValues))
      .map(describeProblem),
  );
  if (problemsIn(withPlaceholders).some((problem) => lasting.has(describeProblem(problem)))) return;
  throw new Offline(`Its chart does not render without the values in ${files}, which only a plan decrypts.`);
}

/** Variables are replaced in what the chart renders, which by then holds the decrypted text. */
function refuseVariables({ secrets }: EncryptedValues): void {
  const found = secrets.find(({ value }) => /\$[${]/.test(String(value)));
  const message =
    "The stack's variables would change this encrypted value, because of a dollar sign in it. Choose another value, or remove substitute and substituteFrom from the stack.";
  if (found) throw new InputError({ message, ...found.place });
}

const mayQuoteSecret = (files: string) =>
  `What the chart makes of the values in ${files} is not valid, and the cause may quote a secret. Check that each value has the form that the chart expects, and that the template quotes it.`;
const allMasked = (files: string) =>
  `The chart refuses stand-ins for the values in ${files}, so Lockstep cannot tell where they land, and masks every field. Move what is no secret to a values file that is not encrypted.`;
const unopened = (file: string) =>
  `${file}: The chart got placeholders for its encrypted values. A plan decrypts them.`;
