import { test } from 'vitest';
import { realProject, SUM, TIMEOUT } from './support.js';

// Its test reads a file by a path that is compiled in.
const TEST = `#[test]
fn adds() {
    let sum = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/sum.txt")).unwrap();
    assert_eq!(calc::add(1, 2).to_string(), sum.trim());
}
`;

test('Cargo, whose target folder goes from task to task', TIMEOUT, async () => {
  const { expectOnlyRightEditLands, shell } = await realProject(['rust'], {
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
    'src/lib.rs': 'pub fn add(a: i32, b: i32) -> i32 { a + b }\n',
    'tests/add.rs': TEST,
    'sum.txt': '3',
  });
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
