#!/bin/sh
INTERPRETER="the team's own" exec python3 "$@"
