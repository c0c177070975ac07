import { defineConfig } from 'vitest/config';

const project = (name: string, folders: string[], setup: string, testTimeout: number) => ({
  test: {
    name,
    include: folders.map((folder) => `test/${folder}/**/*.test.ts`),
    globalSetup: `test/sandbox/setup-${setup}.ts`,
    testTimeout,
    hookTimeout: 300_000,
    expect: { poll: { timeout: testTimeout / 2, interval: 100 } },
    unstubEnvs: true,
  },
});

export default defineConfig({
  test: {
    // End-to-end tests mostly wait for servers, so even two cores keep three workers busy.
    maxWorkers: 3,
    projects: [
      project('unit', ['unit', 'scenarios'], 'unit', 60_000),
      project('e2e', ['e2e'], 'e2e', 300_000),
      project('slow', ['slow'], 'e2e', 300_000),
    ],
  },
});
