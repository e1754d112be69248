#!/bin/sh
# Lists the commits since the last tag.
git log --format=%s "$(git describe --tags --abbrev=0)..HEAD"
