#!/usr/bin/env bash
# sanitize.sh BUILD COMMAND...: runs tests of a sanitized build. Any report fails it, even that of a process whose end
# no test looks at.
set -euo pipefail
build=$(realpath "$1")
shift
suppressions=$(dirname "$(realpath "$0")")/suppressions
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 777 "$reports" # for the tests that give up root's rights

options=log_path=$reports/report:abort_on_error=1
export LAMINA_BUILD=$build LAMINA_SANITIZED=1 LAMINA_TEST_MODELS=${LAMINA_TEST_MODELS:-$PWD/build/test-models}
export ASAN_OPTIONS=$options:${ASAN_OPTIONS:-} UBSAN_OPTIONS=$options:print_stacktrace=1
export TSAN_OPTIONS="$options:suppressions='$suppressions/threads.txt'"
export LSAN_OPTIONS="print_suppressions=0:suppressions='$suppressions/leaks.txt'"
status=0
"$@" || status=$?
for report in "$reports"/*; do
  [[ -f $report ]] && cat "$report" && status=1
done
exit $status
