import { isPerson, permissionOf, TEAMS, userJson } from '../people.ts';
import { route } from '../route.ts';
import { repoJson } from '../shapes.ts';
import { found, Refusal } from '../world.ts';

export const repositoryRoutes = [
  route('GET /users/{username}', 'nothing', ({ params: { username } }) => ({
    json: { ...userJson(username), type: isPerson(username) ? 'User' : 'Organization' },
  })),

  route('GET /orgs/{org}/teams/{team_slug}/memberships/{username}', 'members:read', ({ caller: { token }, params }) => {
    if (!token?.permissions.members) throw new Refusal(403, 'Resource not accessible by integration');
    const teams = token.installation.owner === params.org ? TEAMS : {};
    return { json: { role: 'member', state: found(teams[`${params.org}/${params.team_slug}`]?.[params.username]) } };
  }),

  route('GET /repos/{owner}/{repo}', 'metadata:read', ({ repo }) => ({ json: repoJson(repo) })),

  route('GET /repos/{owner}/{repo}/collaborators/{username}/permission', 'metadata:read', ({ world, repo, params }) => {
    const { username } = params;
    // GitHub answers for a bot in either way, so the Apps here get 404 and other bots get `none`.
    if (world.apps.some(({ slug }) => username === `${slug}[bot]`)) throw new Refusal(404, `${username} is not a user`);
    const permission = permissionOf(repo, username);
    return { json: { permission, role_name: permission, user: { ...userJson(username), role_name: permission } } };
  }),
];
