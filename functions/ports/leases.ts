export interface LeaseRecord {
  /** Unique to one run. */
  holderId: string;
  /** For people who wait. */
  holderName: string;
  /** In milliseconds since 1970. */
  expiresAt: number;
}

export interface Leases {
  /** Succeeds if there is no record, if it expired before `expiredBefore`, or if it is this holder's already. */
  take(key: string, record: LeaseRecord, expiredBefore: number): Promise<boolean>;
  /** Succeeds only while the record is this holder's. */
  renew(key: string, record: LeaseRecord): Promise<boolean>;
  /** Does nothing unless the record is this holder's. */
  release(key: string, holderId: string): Promise<void>;
  /** The record, expired or not. */
  read(key: string): Promise<LeaseRecord | undefined>;
}
