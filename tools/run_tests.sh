#!/usr/bin/env bash
# Usage: run_tests.sh PYTHON PYTEST-ARGUMENTS...
# The tests sample real programs side by side, and a busy machine can push one out of its
# tolerance. So up to five that fail are run once more, alone. A sanitizer's finding is final.
set -uo pipefail
python=$1
shift
log=$(mktemp)
trap 'rm -f "$log"' EXIT

"$python" -m pytest -q "$@" | tee "$log" && exit 0
mapfile -t failed < <(sed -nE 's/^(FAILED|ERROR) (tests\/[^ []+(\[.*\])?)$/\2/p' \
    <(sed -E 's/(\]|::[A-Za-z0-9_]+) - .*/\1/' "$log") | sort -u)
if [ "${#failed[@]}" = 0 ] || [ "${#failed[@]}" -gt 5 ] ||
    grep -qE '[a-z]Sanitizer:|: runtime error:|Interrupted|INTERNALERROR' "$log"; then
    exit 1
fi
echo "Running these again, alone:"
printf '  %s\n' "${failed[@]}"
# Tests share recordings, and the one that failed may have been made in the busy moment.
for entry in build/test-cache/*/; do
    [ -z "$(find "$entry" -name '*.data' -print -quit)" ] || rm -rf "$entry"
done
"$python" -m pytest -q "${failed[@]}"
