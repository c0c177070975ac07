import { crc32 } from 'node:zlib';
import type { Repo } from './world.ts';

// The associations mislead on purpose: a writer whose membership is private, and a member who cannot write.
const PEOPLE = {
  admin: { permission: 'admin', association: 'OWNER' },
  writer: { permission: 'write', association: 'CONTRIBUTOR' },
  reader: { permission: 'read', association: 'MEMBER' },
};

/** The writer was invited, and has not accepted. */
export const TEAMS = { 'example/platform': { admin: 'active', writer: 'pending' } };

export const isPerson = (login: string) => login in PEOPLE;
export const isBot = (login: string) => login.endsWith('[bot]');
export const associationOf = (login: string) => PEOPLE[login]?.association ?? 'NONE';

export function permissionOf(repo: Repo, login: string) {
  return PEOPLE[login]?.permission ?? (repo.isPrivate || isBot(login) ? 'none' : 'read');
}

export const userJson = (login: string) => ({ login, id: crc32(login), type: isBot(login) ? 'Bot' : 'User' });
