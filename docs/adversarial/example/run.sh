#!/bin/sh
# Needs bubblewrap and pytest, and no network. It finds the bug, so it exits 1.
cd "$(dirname "$0")" &&
	exec acrec adversarial --file slug.py --claims claims.yaml --verify verify.sh --tests attack.py \
		--auto-confirm --cost-log "" "$@"
