import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** As much of GitHub's API as `--pr` has `gh` use, on a socket. Its one repository is `acme/app`. */
export async function startMockGitHub(socket: string, token: string) {
  const state = { pulls: [], isDown: false };
  const repository = {
    ...{ id: 'R_1', name: 'app', owner: { id: 'O_1', login: 'acme' }, viewerPermission: 'WRITE' },
    defaultBranchRef: { name: 'main' },
  };

  function answer(query: string, { input, headRefName, headBranch, state: states, ...rest }) {
    if (/mutation PullRequestCreate\b/.test(query)) {
      const number = state.pulls.length + 1;
      const [branch, owner = 'acme'] = input.headRefName.split(':').reverse();
      const pullRequest = {
        ...{ id: `PR_${number}`, number, url: `https://github.com/acme/app/pull/${number}`, state: 'OPEN', ...input },
        ...{ headRefName: branch, isCrossRepository: owner !== 'acme', headRepositoryOwner: { login: owner } },
      };
      state.pulls.push(pullRequest);
      return { createPullRequest: { pullRequest } };
    }
    if (!/pullRequests\(/.test(query)) return /repository\(/.test(query) ? { repository } : {};
    const wanted = states ?? rest.states ?? ['OPEN', 'CLOSED', 'MERGED'];
    const nodes = state.pulls.filter(
      (pull) => pull.headRefName === (headRefName ?? headBranch) && wanted.includes(pull.state),
    );
    return { repository: { ...repository, pullRequests: { nodes, totalCount: nodes.length, pageInfo: {} } } };
  }

  const server = createServer(async (request, response) => {
    const { query = '', variables = {}, body } = JSON.parse((await text(request)) || '{}');
    const status = request.headers.authorization !== `token ${token}` ? 401 : state.isDown ? 503 : 200;
    const edited = /^\/repos\/acme\/app\/pulls\/(\d+)$/.exec(request.url)?.[1];
    if (status === 200 && edited && request.method === 'PATCH') state.pulls[Number(edited) - 1].body = body;
    response.writeHead(status, { 'content-type': 'application/json' });
    const failure = { message: status === 401 ? 'Bad credentials' : 'Unavailable' };
    response.end(JSON.stringify(status === 200 ? { data: answer(query, variables) } : failure));
  });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close());
  return state;
}
