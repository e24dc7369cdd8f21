import { expect, test } from 'vitest';
import { realProject, SUM, TIMEOUT } from './support.js';

// Its test reads a file by a path that is compiled in.
const TEST = `#[test]
fn adds() {
    let sum = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/sum.txt")).unwrap();
    assert_eq!(calc::add(1, 2).to_string(), sum.trim());
}
`;
const FILES = {
  '.gitignore': 'target\nCargo.lock\n',
  'Cargo.toml': '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
  'src/lib.rs': 'pub fn add(a: i32, b: i32) -> i32 { a + b }\n',
  'tests/add.rs': TEST,
  'sum.txt': '3',
};

test('Cargo, whose target folder goes from task to task', TIMEOUT, async () => {
  const { expectOnlyRightEditLands, shell } = await realProject(['rust'], FILES);
  await expectOnlyRightEditLands({ ...SUM, file: 'src/lib.rs', check: 'cargo test --offline' });
  // The library is then the same in each task, so nothing makes Cargo compile the test again.
  shell('git branch -D workspace-write full-access');
  await expectOnlyRightEditLands({
    from: '3',
    right: ' 3',
    wrong: '4',
    file: 'sum.txt',
    check: 'cargo test --offline',
  });
});

test('a target folder that all of the user’s projects share is not a child’s', TIMEOUT, async () => {
  const { expectOnlyRightEditLands, shell } = await realProject(['rust'], FILES);
  shell(`mkdir ~/.cargo && echo "build.target-dir = '$HOME/shared'" > ~/.cargo/config.toml`);
  await expectOnlyRightEditLands({ ...SUM, file: 'src/lib.rs', check: 'cargo test --offline' });
  // The last child's code was wrong.
  expect(shell('cargo test --offline')).toContain('adds ... ok');
});
