#!/bin/bash
# Records what a released Blitz stores, as stored.tar.gz beside this script:
#
#   git worktree add /tmp/released d659b19 && make -C /tmp/released
#   bash record.sh /tmp/released/bin/blitz
#
# The archive stands for that release. A later release gets an archive of its own.
set -euo pipefail
binary=$(realpath "$1")
archive=$(dirname "$(realpath "$0")")/stored.tar.gz
# Checkpoints are named by a hash that covers this path, so the test unpacks them here too.
root=/tmp/blitz-stored
mkdir "$root"
trap 'rm -rf "$root"' EXIT
mkdir -p "$root"/{home,work/.blitz/commands,work/.agents/{workers/{lint,greet},skills/tidy/scripts},kit/commands}
cd "$root/work"

clean=(env -i PATH=/usr/bin:/bin HOME="$root/home" GIT_CONFIG_NOSYSTEM=1 BLITZ_MODEL="script/$root/replies.jsonl")
blitz() { "${clean[@]}" "$binary" "$@"; }
run() { blitz exec --price-as anthropic/claude-sonnet-5-5 "$@"; }
replies() { printf '%s\n' "$@" > "$root/replies.jsonl"; }
say() { echo "{\"text\":\"$1\"}"; }
write() { echo "{\"calls\":[{\"name\":\"write_file\",\"args\":{\"path\":\"$1\",\"content\":\"$2\"}}]}"; }
shell() { echo "{\"calls\":[{\"name\":\"run_shell_command\",\"args\":{\"command\":\"$1\"}}]}"; }

echo one > sum.txt
cat > .blitz/settings.toml <<'END'
[permissions]
allow = ["write(trusted.txt)"]

[[hooks.session_start]]
command = "touch hooked.log"
END
printf '%s\n' '*.log' > .gitignore
printf '%s\n' --- 'schedule: "@yearly"' 'worktree: true' 'permission_mode: accept-edits' --- 'Lint.' > .agents/workers/lint/WORKER.md
printf '%s\n' --- 'workflow: hello' --- 'world' > .agents/workers/greet/WORKER.md
printf '%s\n' --- 'description: Greets.' 'mode: accept-edits' --- 'Greet $ARGUMENTS.' > .blitz/commands/hello.md
printf '%s\n' --- 'name: tidy' 'description: Tidies.' --- 'Run scripts/tidy.sh.' > .agents/skills/tidy/SKILL.md
printf '%s\n' '#!/bin/sh' 'true' > .agents/skills/tidy/scripts/tidy.sh
chmod +x .agents/skills/tidy/scripts/tidy.sh
printf '%s\n' '{"id":"good","prompt":"Write a file."}' '{"id":"bad","prompt":"Fail.","verify":"test -e fixed.txt"}' > ../tasks.jsonl
"${clean[@]}" sh -c 'git init -q -b main && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start'

printf '%s\n' 'name = "kit"' 'version = "1.0.0"' 'description = "A kit."' > ../kit/plugin.toml
echo 'Words of the plugin.' > ../kit/commands/from-kit.md
printf '%s\n' '[[session_start]]' 'command = "touch plugged.log"' > ../kit/hooks.toml
blitz plugin install --yes ../kit
blitz trust < /dev/null

replies "$(write lint.txt linted)" "$(say Linted.)"
blitz workers enable lint
blitz workers enable greet
blitz workers run lint

replies "$(write task.txt made)" "$(say Made.)" "$(say No.)" "$(say No.)" "$(say No.)" "$(say No.)" "$(say No.)" "$(say No.)"
blitz batch ../tasks.jsonl --jobs 1 --price-as anthropic/claude-sonnet-5-5 --permission-mode accept-edits --max-cost-usd 5 --output ../results.jsonl || test $? = 1

replies "$(say Detached.)"
blitz logs -f "$(run --bg --name detached 'Work apart.')"

replies "$(write always.txt allowed)" "$(say Allowed.)"
printf '%s\n' '{"type":"user","text":"Ask once."}' '{"type":"approval","id":"approval-1","decision":"always"}' |
  run --name approved --input-format stream-json > /dev/null

replies "$(shell 'echo two >> sum.txt')" '{"calls":[{"name":"invoke_agent","args":{"prompt":"Look."}}]}' "$(say Looked.)" "$(say Counted.)"
run --name changed --permission-mode bypass 'Count on.'
replies "$(say Forked.)"
run --resume changed --fork --name forked 'Go another way.'
blitz sessions export changed -o ../portable.jsonl

replies "$(write paused.txt approved)"
run --name paused --pause-for-approval 'Wait for me.' || test $? = 4

replies "$(shell 'touch started.log; sleep 60')"
"${clean[@]}" "$binary" exec --price-as anthropic/claude-sonnet-5-5 --name killed --permission-mode bypass 'Never end.' &
until test -e started.log; do sleep 0.1; done
kill -KILL $!
wait $! || true

cd "$root"
# The test makes the repository anew. The sandbox's files are caches of this machine's.
rm -rf work/.git work/*.log kit replies.jsonl home/.blitz/{sandbox,audit}
tar --sort=name --owner=0 --group=0 --numeric-owner -c -- * | gzip -n > "$archive"
