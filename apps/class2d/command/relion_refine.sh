#!/bin/bash
# A wheel cannot hold links, so it has this in place of each. The program knows by the name that it
# is started under that it stands in for RELION.
exec -a "$0" "$(dirname "$(realpath "$0")")/../../../bin/stoker-class2d" "$@"
