import { mkdir } from 'node:fs/promises';
import { type PromptResponse, RequestError } from '@agentclientprotocol/sdk';
import type { TurnOutcome } from '../../src/contract/provider.js';
import type { Backend, Driver, Job } from '../external/backend.js';
import { cutShort, endedEarly, type Failure, modelFailure, outOfSteps, refused } from '../external/failures.js';
import { type AcpSettings, acpBackend, presetOf } from './backend.js';
import { connect } from './connection.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';
import { mayCall } from './permissions.js';
import { plain } from './preset.js';
import { greet, openSession, promptOf } from './session.js';
import { type FinalUsage, Tally } from './tally.js';
import { AcpUpdates } from './updates.js';

const AUTH_REQUIRED = -32000;

export function acpDriver(settings: AcpSettings): Driver {
  const backend = acpBackend(settings);
  const preset = { opencode, gemini, none: plain }[presetOf(settings)];
  const isConfined = ({ policy }: Job): boolean => policy.sandbox !== 'full-access' && !settings.sandbox;

  return {
    async launch(job) {
      const { confine, ...launch } = await preset.launch(job, isConfined(job));
      if (!isConfined(job)) return launch;
      const writable = [...(confine?.writable ?? []), ...(settings.writable ?? [])];
      // Only what exists can be mounted. A preset marks its folders with a closing slash.
      for (const folder of writable.filter((path) => path.endsWith('/'))) await mkdir(folder, { recursive: true });
      return { ...launch, confine: { ...confine, writable } };
    },

    converse(wire, job, recorder) {
      const tally = new Tally(recorder, preset, job);
      const updates = new AcpUpdates(recorder, tally, preset.metering);
      /** Set once the prompt is sent. Updates before that are the replay of earlier turns. */
      let prompted: string | undefined;
      let isCancelled = false;
      const { agent } = connect(wire, {
        onUpdate: ({ sessionId, update }) => sessionId === prompted && updates.receive(update),
        allows: (call) =>
          !isCancelled && mayCall({ ...updates.calls.get(call.toolCallId), ...call }, job, isConfined(job)),
      });

      async function run(): Promise<TurnOutcome> {
        const { agentCapabilities } = await greet(agent);
        const prompt = promptOf(job.input, agentCapabilities);
        const sessionId = await openSession(
          agent,
          preset.takesModel ? { ...job, model: undefined } : job,
          agentCapabilities,
        );
        if (isCancelled) return {};
        recorder.session({ id: sessionId, memo: { ...tally.memo } });
        updates.beginStep();
        if (isCancelled) return {};
        prompted = sessionId;
        let response: (PromptResponse & { usage?: FinalUsage | null }) | undefined;
        try {
          response = await agent.request('session/prompt', { sessionId, prompt });
        } finally {
          tally.close(response?.usage);
          recorder.session({ id: sessionId, memo: { ...tally.memo } });
        }
        const failure = failureOf(backend.title, response);
        if (failure) return failure;
        // Some agents say `end_turn` after a denied call, or when their model's stream broke.
        if (recorder.called && !recorder.text) return endedEarly(backend.title, 'it stopped after a tool call');
        if (preset.metering === 'each-call' && !tally.isCounted)
          return endedEarly(backend.title, 'its reply broke off');
        return {};
      }

      return {
        outcome: run().catch((error: unknown) => rejectionOf(backend, error)),
        cancel() {
          isCancelled = true;
          if (prompted) agent.notify('session/cancel', { sessionId: prompted }).catch(() => {});
        },
      };
    },

    async check(wire, { cwd }) {
      const { agent } = connect(wire, { onUpdate() {}, allows: () => false });
      const { agentInfo } = await greet(agent);
      const signedOut = await agent.request('session/new', { cwd, mcpServers: [] }).then(
        () => undefined,
        (error: unknown) => (error instanceof RequestError && error.code === AUTH_REQUIRED) || Promise.reject(error),
      );
      return { version: agentInfo?.version, signedOut };
    },
  };
}

function failureOf(title: string, { stopReason }: PromptResponse): Failure | undefined {
  switch (stopReason) {
    case 'end_turn':
      return undefined;
    case 'max_tokens':
      return cutShort(title);
    case 'max_turn_requests':
      return outOfSteps(title);
    case 'refusal':
      return refused(title);
    default:
      return endedEarly(title, String(stopReason));
  }
}

function rejectionOf(backend: Backend, error: unknown): Failure {
  if (!(error instanceof RequestError)) throw error;
  const { code, message, data } = error;
  // Gemini CLI passes on the HTTP status as its code.
  const status = code === AUTH_REQUIRED ? 401 : code > 0 ? code : undefined;
  return modelFailure(backend, data ? `${message} ${JSON.stringify(data)}` : message, status);
}
