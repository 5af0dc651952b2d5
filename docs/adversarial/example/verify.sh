#!/bin/sh
# The author's own check. It passes.
set -eu
python3 -c 'from slug import slugify; assert slugify("Hello, World!") == "hello-world"'
