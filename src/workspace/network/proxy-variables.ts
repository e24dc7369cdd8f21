/** The variables that send programs to a proxy on a port of their own loopback, and the files that those name. */
export async function proxyVariables(
  port: number,
  token: string | undefined,
): Promise<{ env: Record<string, string>; readable: string[] }> {
  const address = `http://${token ? `srt:${token}@` : ''}127.0.0.1:${port}`;
  const usual = { http_proxy: address, https_proxy: address, all_proxy: address, no_proxy: 'localhost,127.0.0.1,::1' };
  // Only code inside the JVM can give a proxy its password.
  const jar = token && (await javaAgent());
  const java = [
    ...['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`),
    // For Maven.
    '-Daether.connector.http.useSystemProperties=true',
    ...(jar ? [`"-javaagent:${jar}"`] : []),
  ];
  const env = {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toUpperCase(), value])),
    // These go by none of the usual ones unless they are told to.
    NODE_USE_ENV_PROXY: '1',
    YARN_HTTP_PROXY: address,
    YARN_HTTPS_PROXY: address,
    JAVA_TOOL_OPTIONS: java.join(' '),
  };
  return { env, readable: jar ? [jar] : [] };
}

async function javaAgent(): Promise<string | null> {
  const library = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/java-proxy-agent.js');
  return library.getJavaProxyAgentJarPathAsync();
}
