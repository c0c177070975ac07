const second = 1000;
const minute = 60 * second;

/** In milliseconds. The deployment's timeouts are derived from these, so that they agree. */
export const timings = {
  lease: minute,
  leaseRenewal: 15 * second,
  /** How far two machines' clocks may differ. A holder stops this early, and a successor starts this late. */
  clockSkew: 5 * second,
  /** A worker stops this long before its deadline, to get its last answers and save. */
  windDown: minute,
  /** How long after it was sent a request may still reach the cluster. */
  landing: 5 * minute,
  /** How long GitHub may go on naming a branch's old tip. */
  staleRead: minute,
  /** Stands in for a deadline where nothing enforces one. The guarantees do not cover a process suspended longer. */
  longestFreeze: 24 * 60 * minute,
  firstRetry: minute,
  longestRetry: 30 * minute,
  /** A worker's time on Lambda. Short, because a crash blocks the job's group for as long. */
  job: 5 * minute,
  /** Just above a job's time, and not the six times that AWS advises: a crashed job blocks its stack for this long. */
  visibility: 5.5 * minute,
  /** The render function's time, which leaves the tool room to hit its own limit first. */
  render: 150 * second,
  resyncEvery: minute,
  /** How long the webhook function goes on using a secret before it reads it again. */
  secretCache: 10 * second,
};
