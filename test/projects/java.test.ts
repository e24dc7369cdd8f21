import { readdirSync } from 'node:fs';
import { test } from 'vitest';
import { realProject, SUM, TIMEOUT } from './support.js';

/** Debian's packages stand in for what Maven would have downloaded. */
const REPOSITORY = '/usr/share/maven-repo';
const file = 'src/main/java/Calc.java';
const CALC = 'public class Calc { static int add(int a, int b) { return a + b; } }\n';

function plugin(name: string) {
  const folder = `${REPOSITORY}/org/apache/maven/plugins/maven-${name}-plugin`;
  const version = readdirSync(folder)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .at(-1);
  return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
}

test('Maven, with a JDK that only JAVA_HOME names', TIMEOUT, async () => {
  const { expectOnlyRightEditLands, shell, env, toolchain, home } = await realProject(['openjdk=17', 'maven'], {
    '.gitignore': 'target\n',
    'pom.xml': `<project><modelVersion>4.0.0</modelVersion>
      <groupId>test</groupId><artifactId>calc</artifactId><version>1</version>
      <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
      <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
      <build><plugins>${['resources', 'compiler', 'surefire'].map(plugin).join('')}</plugins></build></project>`,
    [file]: CALC,
    'src/test/java/CalcTest.java':
      'public class CalcTest { @org.junit.Test public void adds() { org.junit.Assert.assertEquals(3, Calc.add(1, 2)); } }\n',
  });
  shell(`mkdir ~/.m2 ~/bin && cp -rs ${REPOSITORY} ~/.m2/repository && ln -s ${toolchain}/bin/mvn ~/bin`);
  Object.assign(env, { JAVA_HOME: `${toolchain}/lib/jvm`, PATH: `${home}/bin:/usr/bin:/bin` });
  // Java takes the home folder from the list of users.
  await expectOnlyRightEditLands({
    ...SUM,
    file,
    check: 'mvn --offline -q -Dmaven.repo.local=$HOME/.m2/repository test',
  });
});

test('Gradle', TIMEOUT, async () => {
  const { expectOnlyRightEditLands, env, toolchain, home } = await realProject(['openjdk=17', 'gradle'], {
    '.gitignore': 'build\n.gradle\n',
    'settings.gradle': "rootProject.name = 'calc'\n",
    'build.gradle':
      "plugins { id 'java' }\ntasks.register('verify', JavaExec) { classpath = sourceSets.test.runtimeClasspath; mainClass = 'CalcTest' }\n",
    [file]: CALC,
    'src/test/java/CalcTest.java':
      'public class CalcTest { public static void main(String[] args) { System.exit(Calc.add(1, 2) == 3 ? 0 : 1); } }\n',
  });
  Object.assign(env, { JAVA_HOME: `${toolchain}/lib/jvm`, GRADLE_USER_HOME: `${home}/.gradle` });
  await expectOnlyRightEditLands({ ...SUM, file, check: 'gradle --offline --no-daemon -q verify' });
});
