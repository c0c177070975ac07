import { forgeWrite } from '../../memory/service.ts';
import type { Call } from '../../memory/worker.ts';
import type { Loose } from '../../sandbox/api.ts';
import { dashboardIn } from '../../sandbox/team.ts';
import { catalogue, containers, plantedSecret, stacksDeclaring, valueIn } from '../content.ts';
import type { World } from '../world.ts';
import { Approvals } from './approvals.ts';
import { judgeClusterChange } from './cluster-changes.ts';
import { judgeControlsShown, judgePolicy, judgeRequest } from './controls.ts';
import { judgeCorrection } from './corrections.ts';
import { isDashboard, judgeDashboard, judgeFinalDashboard } from './dashboard.ts';
import { documentJudges } from './documents.ts';
import { type Breach, type Evidence, stackOf } from './evidence.ts';
import { judgeGatedChange, judgeResume } from './gates.ts';
import { Receiver } from './notifications.ts';
import { judgeCluster, judgeStacks } from './outcome.ts';
import { judgeFinalReports, judgeReport } from './reports.ts';
import { type Job, Timeline } from './timeline.ts';

/** Far more than any history has needed between two things that people do. */
const mostCallsInARow = 30_000;
const programmingError = /Cannot read properties|is not a function|is not iterable|is recorded before|is damaged/;
const secretValue = RegExp(`${plantedSecret}|${Buffer.from(plantedSecret).toString('base64')}`);

/** Watches a world from outside, and keeps the first breach of a promise. It imports nothing of Lockstep. */
export class Judge {
  readonly evidence: Evidence;
  breach: Breach | undefined;
  readonly #tell: (text: string) => void;
  readonly #receiver: Receiver;
  readonly #documents = new Map<string, Loose>();
  /** The objects that a person has changed since a stack last wrote them. */
  readonly #touchedByHand = new Set<string>();
  /** Whose call is reaching its port just now. */
  #job: Job | undefined;
  #callsSinceEvent = 0;

  constructor(world: World, tell: (text: string) => void) {
    const timeline = new Timeline(world);
    const approvals = new Approvals(world, timeline);
    this.evidence = {
      world,
      timeline,
      approvals,
      started: new Map(),
      finished: new Map(),
      pausedAt: new Map(),
      pins: new Map(),
      overridden: new Map(),
      applied: new Set(),
      rolledBack: new Set(),
      created: new Set(),
      seenMerged: new Set(),
    };
    this.#tell = tell;
    this.#receiver = new Receiver(this.evidence);
    world.lockstep.notifier.onSend = (_, notification) => {
      tell(`The receiver is told: ${notification.title}`);
      this.#lookForSecrets('a notification', JSON.stringify(notification));
      this.#note(this.#receiver.judgeMessage(notification));
    };
    world.cluster.server.objects.onChange = (change) => this.#seeObject(change);
    world.cluster.onRequest = (request, user) => this.#note(judgeRequest(this.evidence, this.#job, request, user));
    world.lockstep.blobs.onPut = (key, text) => this.#seeDocument(key, text);
    world.repo.webhooks.onSend = ({ name, keys }) => {
      this.#callsSinceEvent = 0;
      timeline.seeBranch();
      approvals.seeEvent(name, keys[0]);
    };
  }

  /** Judges what the call does, whenever it reaches its port. */
  watch(call: Call): void {
    const { world, timeline, seenMerged } = this.evidence;
    if (++this.#callsSinceEvent === mostCallsInARow) {
      this.#note([{ promise: 'converges', message: 'Jobs keep setting each other off, and never come to rest.' }]);
      void world.lockstep.services.queue.stop();
    }
    const [job, send] = [timeline.jobOf(call), call.send];
    call.send = () => {
      this.#job = job;
      const answer = send();
      if (
        call.name === 'pull job: forge pullRequest' &&
        world.repo.pulls.some(({ number, merged }) => merged && number === call.args[0])
      )
        seenMerged.add(call.args[0]);
      if (forgeWrite.test(call.name)) this.#seeReport(call, job);
      if (call.name.includes('blobs delete pauses/')) this.#seeResume(call.args[0]);
      return answer;
    };
  }

  /** For when faults have stopped. `isAllApplied` once people have also fixed their mistakes and opened every gate. */
  judgeOutcome({ isAllApplied }: { isAllApplied: boolean }): void {
    const { evidence } = this;
    for (const line of evidence.world.lockstep.logs.splice(0)) {
      this.#lookForSecrets('a log', line);
      if (programmingError.test(line)) this.#note([{ promise: 'converges', message: `A job has a bug: ${line}` }]);
    }
    this.#note(isAllApplied ? judgeCluster(evidence, this.#touchedByHand) : judgeStacks(evidence));
    this.#note(judgeFinalReports(evidence, isAllApplied));
    if (isAllApplied) this.#note(this.#receiver.judgeOutcome());
    this.#note(judgeFinalDashboard(evidence, isAllApplied, this.#touchedByHand));
  }

  #seeObject({ before, after, by }: { before: Loose; after: Loose; by?: string }): void {
    const { name } = (after ?? before).metadata;
    if (!(name in catalogue)) return;
    this.evidence.timeline.seeObject(name, after);
    if (by === 'lockstep') {
      const what =
        after && !after.metadata.deletionTimestamp
          ? `writes ${name} ${valueIn(after)} for ${stackOf(after)}`
          : `deletes ${name}`;
      this.#tell(`${this.#job.kind === 'correction' ? 'A correction of ' : ''}${this.#job.stack} ${what}`);
      // If two stacks declare it, the write of one does not repair the other's drift.
      const declaring = stacksDeclaring(this.evidence.timeline.newest(), name);
      if (declaring.every((stack) => stack === this.#job.stack)) this.#touchedByHand.delete(name);
      this.#note(judgeClusterChange(this.evidence, this.#job, before, after));
      this.#note(judgeGatedChange(this.evidence, this.#job, before, after));
      this.#note(judgeCorrection(this.evidence, this.#job, before, after));
      this.#note(judgePolicy(this.evidence, this.#job, before, after));
    } else if (by || this.#touchedByHand.has(containers[name])) this.#touchedByHand.add(name);
  }

  #seeDocument(key: string, text: string): void {
    const [, folder, name] = /^\w+\/\d+\/(\w+)\/(.*)\.json$/.exec(key) ?? [];
    const { timeline } = this.evidence;
    this.#lookForSecrets(key, text);
    if (folder === 'branch' && name === 'branch')
      timeline.storedPlaces.add(timeline.placeOf(JSON.parse(text).soundTip));
    if (['pauses', 'interventions'].includes(folder))
      this.#tell(`${folder}/${name} is ${JSON.stringify(JSON.parse(text))}`);
    if (!documentJudges[folder]) return;
    const [before, after] = [this.#documents.get(key), JSON.parse(text)];
    this.#documents.set(key, after);
    if (folder === 'progress') this.#tell(describeProgress(name, after));
    this.#note(documentJudges[folder](this.evidence, { name, before, after, job: this.#job }));
  }

  #seeResume(key: string): void {
    const [pause, stack] = [this.#documents.get(key), /(\w+).json/.exec(key)[1]];
    if (!pause || this.evidence.world.stored(`pauses/${stack}`)) return;
    this.#documents.delete(key);
    this.#tell(`The pause of ${stack} is deleted`);
    this.#note(judgeResume(this.evidence, stack, pause));
  }

  #seeReport({ name, args }: Call, job: Job): void {
    const { world, approvals } = this.evidence;
    const [subject, { body = '', summary = body, title = /Lockstep: (.*)/.exec(body)?.[1] } = {}] = args;
    const method = name.split(' ').at(-1);
    this.#lookForSecrets(`a call of ${method}`, JSON.stringify(args));
    if (method === 'upsertIssue' && isDashboard(subject.body)) this.#seeDashboard(subject.body, job);
    if (method !== 'upsertComment' && method !== 'updateCheck') return;
    const [where, commit] =
      method === 'upsertComment'
        ? [`pull ${subject}`, world.repo.pulls.find(({ number }) => number === subject).merged?.commit]
        : [`check ${subject}`, world.repo.records.checks.find(({ id }) => id === subject).head_sha];
    this.#tell(`The report of ${where}${commit ? ` on ${commit.slice(0, 7)}` : ''} says: ${title}`);
    approvals.seeReport(where, summary, job);
    this.#note(judgeReport(this.evidence, commit, summary));
    this.#note(judgeControlsShown(this.evidence, summary));
  }

  #seeDashboard(body: string, job: Job): void {
    const { world, approvals } = this.evidence;
    const { number } = dashboardIn(world.repo);
    this.#tell(`The dashboard, #${number}, is written`);
    // An issue and a pull request never share a number.
    approvals.seeReport(`pull ${number}`, body, job);
    this.#note(judgeDashboard(this.evidence, body));
  }

  #lookForSecrets(where: string, text: string): void {
    if (secretValue.test(text)) this.#note([{ promise: 'secrets', message: `A secret value is in ${where}.` }]);
  }

  #note(breaches: Iterable<Breach>): void {
    for (const breach of breaches) {
      if (!this.breach) this.#tell(`Breach: ${breach.message}`);
      this.breach ??= breach;
    }
  }
}

function describeProgress(stack: string, { last, next, rollback }: Loose): string {
  const errors = last?.run.errors.map(({ message }) => ` (${message.slice(0, 200)})`).join('');
  const run = last && `${last.run.status} at ${last.commit.slice(0, 7)}${errors}`;
  const hold = next && `${next.hold.status} at ${next.commit.slice(0, 7)}`;
  const back = rollback && `${rollback.run.status} in its rollback to ${rollback.pin.commit.slice(0, 7)}`;
  return `${stack} is ${[run, back, hold].filter(Boolean).join(', and ')}`;
}
