# Runs commands side by side and keeps their output apart, for tests/conformance and .ci/run.

steps=$(mktemp -d)
trap 'rm -rf "$steps"' EXIT
: >"$steps/failed"

# step NAME COMMAND...: prints all of the command's output when it ends, with the time that it took.
step() {
    local log verdict=passed TIMEFORMAT='%0R s, with %0U + %0S s of CPU time'
    log=$(mktemp -p "$steps")
    echo "== $1"
    { time "${@:2}" >"$log" 2>&1 </dev/null; } 2>"$log.time" || verdict=FAILED
    [ $verdict = passed ] || echo "$1" >>"$steps/failed"
    echo "== $1 $verdict in $(<"$log.time")" >>"$log"
    flock "${BASH_SOURCE[0]}" cat "$log"
}

# Waits for the steps in the background, and exits if any step has failed.
finish_steps() {
    wait
    if [ -s "$steps/failed" ]; then
        sed 's/^/failed: /' "$steps/failed" >&2
        exit 1
    fi
}
