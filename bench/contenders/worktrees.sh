# Edits each file that it is given in a new worktree, and merges the edits into the branch "merged".
set -e
export GIT_AUTHOR_NAME=bench GIT_AUTHOR_EMAIL=bench@localhost GIT_COMMITTER_NAME=bench GIT_COMMITTER_EMAIL=bench@localhost
git config gc.auto 0
branches=()
for file in "$@"; do
  branch="task-${#branches[@]}"
  git worktree add --quiet -b "$branch" ../task
  sed -i 's/const value0 /const first /' "../task/$file"
  git -C ../task commit --quiet --all --message "Edit $file"
  git worktree remove ../task
  branches+=("$branch")
done
git worktree add --quiet -b merged ../merged
git -C ../merged cherry-pick "${branches[@]}" > /dev/null
git worktree remove ../merged
