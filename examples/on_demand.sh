#!/bin/sh
# Takes three steps out of a running server, which records nothing before or after.
#
#   sh on_demand.sh ./server
set -eu

gputape run -o paused-tape --paused --step-on decode -- "$1" 3000 &

# A job answers once it has started CUDA.
until [ "$(gputape ctl paused-tape status 2>/dev/null | grep -c paused)" -ge 2 ]; do
  kill -0 $! && sleep 0.1 || exit 1
done
gputape ctl paused-tape capture --count 3 -o three-steps.json.gz
wait $!
