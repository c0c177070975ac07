/** Faults that Lockstep once had, or nearly had. Each is put into the simulation's own bundle, and never into the source. */
export const breaks: Record<string, { file: string; sound: string; broken: string }> = {
  'transient-as-invalid': {
    file: 'functions/controller/revisions.ts',
    sound: 'errors: error.problems };\n    throw error;',
    broken:
      "errors: error.problems };\n    return { file: emptyStacksFile, errors: [{ message: 'It cannot be read.' }] };",
  },
  'seen-before-scheduled': {
    file: 'functions/controller/runtime/missed.ts',
    sound: 'await context.requeue(',
    broken: 'await record.save(Object.assign({}, ...found.map(({ seen }) => seen)));\n  await context.requeue(',
  },
  'ownership-at-old-commit': {
    file: 'functions/controller/stack/siblings.ts',
    sound: 'branch?.lastValidCommit ?? target.commit',
    broken: 'target.commit',
  },
  'forget-before-adoption': {
    file: 'functions/engine/apply/remove.ts',
    sound: 'if (movingTo) return inventory.remark(change, { movingTo });',
    broken: '',
  },
  'record-before-answer': {
    file: 'functions/engine/apply/write.ts',
    sound: 'const confirmed = await (task.type',
    broken: `if (task.live) inventory.remark(change, { digests: { manifest: declared.digest, live: liveDigestOf(declared, task.live.object) } });
        await context.save();
        const confirmed = await (task.type`,
  },
  'planned-as-head': {
    file: 'functions/stacks/limits.ts',
    sound: 'base?.serviceAccount ?? serviceAccountOf(stack)',
    broken: 'serviceAccountOf(stack)',
  },
  'policy-only-reported': {
    file: 'functions/engine/plan/plan.ts',
    sound: 'if (isBlocked) return undefined;',
    broken: 'if (isBlocked && forbidden.length === 0) return undefined;',
  },
  'approved-merge-carries-others': {
    file: 'functions/controller/stack/approvers.ts',
    sound: 'if (push.sequence <= (command?.sequence ?? 0)) continue;',
    broken: 'if (push.sequence <= (command?.sequence ?? 0) || push.sequence < target.sequence) continue;',
  },
  'rename-sheds-pause': {
    file: 'functions/controller/stack/gates/paused.ts',
    sound: 'oldOwners?.find((each) => each.pause)',
    broken: 'undefined',
  },
  'no-conditional-write': { file: 'functions/store/collection.ts', sound: '{ ifTag, expires }', broken: '{ expires }' },
};
