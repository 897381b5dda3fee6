"""`python -m alice_viz` is the `alice-viz` command."""

import sys

from alice_viz.cli.main import main

sys.exit(main())
