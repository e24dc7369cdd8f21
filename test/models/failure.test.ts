import { expect, test } from 'vitest';
import { responseFailure, streamFailure } from '../../src/models/failure.js';
import { connect } from './support.js';

test.each([
  [429, { code: 'rate_limit_exceeded', message: 'Rate limit reached on tokens per min.' }, 'rate-limit'],
  [429, { code: 'insufficient_quota', message: 'You exceeded your current quota.' }, 'unavailable'],
  [429, { message: 'You exceeded your current quota.\nPlease retry in 20s.' }, 'rate-limit'],
  [529, { type: 'overloaded_error', message: 'Overloaded' }, 'rate-limit'],
  [503, { message: 'The model is overloaded.' }, 'rate-limit'],
  [503, { message: 'Service Unavailable' }, 'unreachable'],
  [500, { message: 'Oops' }, 'transient'],
  [408, { message: 'Too slow' }, 'transient'],
  [402, { message: 'Pay up' }, 'unavailable'],
  [400, { message: 'Your credit balance is too low.' }, 'unavailable'],
  [404, { message: 'No such model' }, 'unavailable'],
  [400, { code: 'context_length_exceeded', message: 'Too many tokens' }, 'context'],
  [400, { message: 'prompt is too long: 210000 tokens > 200000 maximum' }, 'context'],
  [500, { message: 'the request exceeds the available context size' }, 'context'],
  [413, { message: 'Too large' }, 'context'],
  [400, { message: 'Unknown field' }, 'rejected'],
])('%i %j is %s', (status, error, kind) => {
  const failure = responseFailure(status, {}, JSON.stringify({ error }));
  expect(failure).toMatchObject({ kind, message: expect.stringContaining(error.message) });
});

test.each([
  [400, 'true', 'transient'],
  [401, 'true', 'transient'],
  [429, 'true', 'rate-limit'],
  [500, 'false', 'rejected'],
  [429, 'false', 'unavailable'],
  [413, 'false', 'context'],
])('%i with x-should-retry: %s is %s', (status, advice, kind) => {
  expect(responseFailure(status, { 'x-should-retry': advice }, '').kind).toBe(kind);
});

test.each([
  ['invalid_request_error', 'rejected'],
  ['authentication_error', 'unavailable'],
  ['billing_error', 'unavailable'],
  ['permission_error', 'unavailable'],
  ['not_found_error', 'unavailable'],
  ['rate_limit_error', 'rate-limit'],
  ['overloaded_error', 'rate-limit'],
  ['timeout_error', 'transient'],
  ['conflict_error', 'transient'],
  ['api_error', 'transient'],
])('%s in mid-stream is %s', (type, kind) => {
  expect(streamFailure({ type, message: 'Sorry' }).kind).toBe(kind);
});

test('a wait is read from milliseconds, seconds or a date', () => {
  const wait = (headers) => responseFailure(429, headers, '').retryAfterMs;
  expect(wait({ 'retry-after-ms': '250', 'retry-after': '1' })).toBe(250);
  expect(wait({ 'retry-after': '1.5' })).toBe(1500);
  expect(wait({ 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() })).toBeGreaterThan(3_000_000);
  expect(wait({ 'retry-after': new Date(0).toUTCString() })).toBeUndefined();
  expect(wait({ 'retry-after-ms': '0', 'retry-after': '2' })).toBe(2000);
  expect(wait({ 'retry-after': '9999999999' })).toBe(2 ** 31 - 1);
  expect(wait({ 'retry-after': 'soon' })).toBeUndefined();
});

test.each([
  [{ status: 502, raw: `<html>${'x'.repeat(1e6)}` }, 'transient', '<html>'],
  [{ headers: { 'content-type': 'text/html' }, raw: '<html>' }, 'rejected', 'check baseUrl'],
  [
    { headers: { 'content-type': 'application/json' }, raw: '{"error":{"code":429,"message":"Later"}}' },
    'rate-limit',
    'Later',
  ],
  [{ status: 308, headers: { location: '/v2' } }, 'rejected', 'moved to /v2'],
  [{ raw: 'data: {"choices":[{"del\n\n' }, 'transient', 'cannot be read'],
  [{ raw: 'data: [DONE]\n\n' }, 'transient', 'no finish reason'],
  [{ raw: 'data: {"choices":[{"finish_reason":"error"}]}\n\n' }, 'transient', 'broke off'],
])('an answer that is no reply gives a short failure: %#', async (answer, kind, words) => {
  const failure = await (await connect({}, () => answer)).failure();
  expect(failure).toMatchObject({ kind, message: expect.stringContaining(words) });
  expect(failure.message.length).toBeLessThanOrEqual(1000);
});

test.each([
  [403, 'Your input was flagged', true],
  [404, 'No endpoints found for this request', true],
  [403, 'Your API key was reported as leaked', undefined],
  [404, 'model_not_found', undefined],
  [401, 'No', undefined],
])('whether %i %j may concern only its own request is %s', (status, error, mayBeOwn) => {
  expect(responseFailure(status, {}, JSON.stringify({ error })).mayBeOwn).toBe(mayBeOwn);
});
